"""Tokens imported from PCP. Their scrypt hash gives way to our digest at their first use.

Only a token that no digest matches comes here, so other tokens never wait for scrypt.
"""

import hashlib
import hmac
import threading
import time
from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, Q

from apps.core.errors import RateLimited
from apps.tenants.scope import every_organisation, scope
from apps.tokens.models import LegacyHash, Token, digest_of

PREFIX_LENGTH = 16
MIN_LENGTH = 32
WRONG_AT_ONCE = 10
SECONDS_FOR_ANOTHER = 2


class Allowance:
    """How many wrong guesses a process will still hash. A right one costs nothing."""

    def __init__(self) -> None:
        self._paid_off_at: dict[object, float] = {}
        self._lock = threading.Lock()

    def take(self, key: object) -> bool:
        with self._lock:
            now = time.monotonic()
            paid_off_at = max(self._paid_off_at.get(key, now), now) + SECONDS_FOR_ANOTHER
            if paid_off_at > now + WRONG_AT_ONCE * SECONDS_FOR_ANOTHER:
                return False
            self._paid_off_at[key] = paid_off_at
            return True

    def give_back(self, key: object) -> None:
        with self._lock:
            self._paid_off_at[key] -= SECONDS_FOR_ANOTHER


allowance = Allowance()


def scrypt(secret: str, salt: str) -> str:
    """PCP uses the salt's hex digits as text."""
    return hashlib.scrypt(secret.encode(), salt=salt.encode(), n=16384, r=8, p=1, dklen=32).hex()


def adopt(secret: str, *, named: Sequence[object]) -> None:
    """A hash without a prefix is tried only if the request has `named` its session."""
    if len(secret) < MIN_LENGTH or not secret.isprintable():
        return
    sessions = ["", *(it for it in named if isinstance(it, str) and it.isprintable())]
    possible = Q(prefix=secret[:PREFIX_LENGTH]) | Q(prefix=None, session_id__in=sessions)
    with every_organisation(because="a token names no organisation until it is found"):
        rows = LegacyHash.objects.filter(possible).select_related("token")
        likeliest_first = (F("prefix").asc(nulls_last=True), "-session_id", "-pk")
        candidates = list(rows.order_by(*likeliest_first)[:WRONG_AT_ONCE])
    taken, is_untried = [], False
    for row in candidates:
        # Apart, so that junk, which fits only hashes without a prefix, cannot hold the others up.
        key = (row.token.member_id, bool(row.prefix), bool(row.session_id))
        if not allowance.take(key):
            is_untried = True
            continue
        taken.append(key)
        if hmac.compare_digest(scrypt(secret, row.salt), row.digest):
            for key in taken:
                allowance.give_back(key)
            _replace(row, secret)
            return
    if is_untried:
        message = "Too many unknown tokens have come for this one to be checked now."
        raise RateLimited(message, retry_after=SECONDS_FOR_ANOTHER)


def _replace(row: LegacyHash, secret: str) -> None:
    with scope(row.organisation_id), transaction.atomic():
        Token.objects.filter(pk=row.token_id).update(digest=digest_of(secret))
        LegacyHash.objects.filter(pk=row.pk).delete()
