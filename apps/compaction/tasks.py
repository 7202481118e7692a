from django.conf import settings

from apps.compaction.services import schedule
from apps.core.sweeps import sweep


@sweep(every_seconds=2)
def compact() -> None:
    """Nobody waits for what is merely due, so that gets a twentieth of the worker's time."""
    schedule.work_on(schedule.wanted(), seconds=0.5)
    schedule.work_on(schedule.due(), seconds=0.1)
    if settings.COMPACTION_URL:
        schedule.call_model()
