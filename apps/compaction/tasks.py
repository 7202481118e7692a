import time

from celery import shared_task
from django.conf import settings

from apps.compaction.services import schedule
from apps.core.sweeps import sweep

ROUND_SECONDS, SLICE_SECONDS = 2, 0.4


@sweep(every_seconds=ROUND_SECONDS)
def compact() -> None:
    """Nobody waits for what is merely due, so that gets a twentieth of the worker's time."""
    compact_wanted(time.time() + ROUND_SECONDS)
    schedule.work_on(schedule.due(), seconds=0.1)
    if settings.COMPACTION_URL:
        schedule.call_model()


@shared_task
def compact_wanted(end: float) -> None:
    """Other tasks run between its slices. The chain ends when the next sweep starts one."""
    if time.time() < end and schedule.work_on(schedule.wanted(), seconds=SLICE_SECONDS):
        compact_wanted.delay(end)
