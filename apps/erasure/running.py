"""Runs an erasure's stages for a moment at a time."""

import time
from datetime import timedelta

from django.utils import timezone

from apps.erasure import stages
from apps.erasure.models import Erasure

SLICE_SECONDS = 0.4
LEASE = timedelta(seconds=30)  # After a crash or a lost task, the sweep waits this long.
DAMAGED_LOG_WAITS = timedelta(hours=6)


def run_slice(erasure_id: str, turn: int) -> bool:
    """Gives whether the next turn should follow at once."""
    rows = Erasure.objects.filter(pk=erasure_id).exclude(due_at=None)
    if not rows.filter(turn=turn).update(turn=turn + 1, due_at=timezone.now() + LEASE):
        return False
    erasure = rows.get()
    try:
        goes_on = _advance(erasure)
    except stages.NotYet:
        goes_on = False
    progress = {it: getattr(erasure, it) for it in ("stage", "cursor", "due_at", "events_remain")}
    return bool(rows.filter(turn=turn + 1).update(**progress)) and goes_on


def _advance(erasure: Erasure) -> bool:
    deadline, every = time.monotonic() + SLICE_SECONDS, stages.of(erasure)
    names = list(every)
    for name in names[names.index(erasure.stage) if erasure.stage else 0 :]:
        erasure.stage = name
        for _ in every[name](erasure):
            if time.monotonic() > deadline:
                return True
        erasure.cursor = ""
    if erasure.events_remain:
        erasure.stage, erasure.due_at = "events", timezone.now() + DAMAGED_LOG_WAITS
    else:
        erasure.due_at = None
    return False
