"""Counts each token's requests by the minute, and stamps its last use.

The count lives in the token's row, so it holds across processes and needs no Redis. To spare a
write for every request, a process takes a hundredth of the limit at a time. The limit is never
passed; a token may be refused early by what other processes hold and have not used.
"""

import math
import threading
import time
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.core.errors import RateLimited, Unauthorised
from apps.tokens.models import Token

WINDOW = timedelta(minutes=1)
MAX_LEASES = 10_000


@dataclass(slots=True)
class Lease:
    ends_at: float
    requests: float
    is_last: bool  # Nothing is left in the row, so asking again before the end is useless.


_leases: dict[str, Lease] = {}
_leases_lock = threading.Lock()
# Threads that run out together would each take a lease, and all but one would be lost.
_renewal_locks = [threading.Lock() for _ in range(64)]


def admit(token_id: str) -> None:
    if _take_one(token_id):
        return
    with _renewal_locks[hash(token_id) % len(_renewal_locks)]:
        while not _take_one(token_id):
            lease = _new_lease(token_id)
            with _leases_lock:
                if len(_leases) >= MAX_LEASES:
                    del _leases[next(iter(_leases))]
                _leases[token_id] = lease


def _take_one(token_id: str) -> bool:
    now = time.time()
    with _leases_lock:
        lease = _leases.get(token_id)
        if lease is None or lease.ends_at <= now:
            return False
        if lease.requests >= 1:
            lease.requests -= 1
            return True
    if lease.is_last:
        raise RateLimited(
            f"The token has made its {settings.RATE_LIMIT:,} requests for this minute.",
            retry_after=math.ceil(lease.ends_at - now),
        )
    return False


@transaction.atomic
def _new_lease(token_id: str) -> Lease:
    row = Token.objects.filter(pk=token_id)
    window = row.select_for_update(no_key=True).values_list("window_ends_at", "window_requests")
    if not window:
        raise Unauthorised("The token was deleted.")
    ends_at, used = window[0]
    now = timezone.now()
    if ends_at is None or ends_at <= now:
        ends_at, used = now + WINDOW, 0
    limit = settings.RATE_LIMIT
    share = max(0, min(limit // 100 or 1, limit - used))
    row.update(window_ends_at=ends_at, window_requests=used + share, last_used_at=now)
    if not limit:
        return Lease(ends_at.timestamp(), math.inf, is_last=False)
    return Lease(ends_at.timestamp(), share, is_last=used + share >= limit)
