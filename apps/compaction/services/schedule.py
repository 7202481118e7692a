"""Finds the sessions that are due, and shares the worker's time among them."""

import logging
import threading
import time
from collections import deque
from datetime import timedelta

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.compaction.models import Progress
from apps.compaction.services import extracting
from apps.recording.models import Session
from apps.tenants.scope import every_organisation, scope

GROWTH = 50  # Messages.
PAUSE = timedelta(seconds=3)
WITHOUT_A_PAUSE = timedelta(minutes=5)
QUIET = timedelta(minutes=10)
AFTER_A_FAILURE = timedelta(minutes=5)
AT_ONCE = 50

logger = logging.getLogger(__name__)
_model_calls = threading.BoundedSemaphore(2)


def wanted() -> QuerySet[Session]:
    return Session.objects.filter(compaction_progress__wanted=True, archived_at=None)


def due() -> QuerySet[Session]:
    now = timezone.now()
    sessions = Session.objects.filter(uncompacted=True, archived_at=None).alias(
        new=F("last_ordinal") - Coalesce("compaction_progress__finished_to", 0),
        since=Coalesce("compaction_progress__finished_at", "created_at"),
    )
    may_start = Q(updated_at__lt=now - PAUSE) | Q(since__lt=now - WITHOUT_A_PAUSE)
    return sessions.filter(Q(updated_at__lt=now - QUIET) | (Q(new__gte=GROWTH) & may_start))


def work_on(sessions: QuerySet[Session], *, seconds: float) -> bool:
    """A window of each in turn, the latest first. Says whether time ran out."""
    deadline = time.monotonic() + seconds
    sessions = sessions.exclude(compaction_progress__failed_at__gt=timezone.now() - AFTER_A_FAILURE)
    with every_organisation(because="the sweep finds the sessions to compact"):
        turns = deque(sessions.order_by("-updated_at").values_list("organisation", "pk")[:AT_ONCE])
    while turns:
        organisation_id, session_id = turn = turns.popleft()
        with scope(organisation_id):
            try:
                if extracting.advance(session_id):
                    turns.append(turn)
            except Exception:  # Or it would be first in every sweep, and end each.
                logger.exception("Session %s could not be compacted.", session_id)
                extracting.note_failure(session_id)
        if time.monotonic() > deadline:
            return True
    return False


def call_model() -> list[threading.Thread]:
    """In threads: the worker must go on sealing and indexing while the model takes its time."""
    from apps.compaction.services import rewriting  # Only a worker needs its HTTP client.

    def rewrite(organisation_id: str, session_id: str) -> None:
        try:
            with scope(organisation_id):
                if rewriting.claim(session_id):
                    rewriting.rewrite(session_id)
        finally:
            _model_calls.release()
            connection.close()

    with every_organisation(because="the sweep finds the compactions that await the model"):
        waiting = Progress.objects.filter(model_due_at__lte=timezone.now()).order_by("model_due_at")
        jobs = list(waiting.values_list("organisation", "pk")[:2])
    threads = []
    for job in jobs:
        if _model_calls.acquire(blocking=False):
            threads.append(threading.Thread(target=rewrite, args=job, daemon=True))
            threads[-1].start()
    return threads
