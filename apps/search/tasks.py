import time

from celery import shared_task

from apps.core.sweeps import sweep
from apps.search import analysis, pacing, storage

WORKER_VOCABULARY = 150_000


@sweep(every_seconds=pacing.ROUND_SECONDS)
def index() -> None:
    index_until(time.time() + pacing.ROUND_SECONDS)


@shared_task
def index_until(end: float) -> None:
    """A chain ends when the next sweep starts one, or chains would pile up under a backlog."""
    analysis.Remembered.most = WORKER_VOCABULARY
    pause = time.monotonic() + pacing.SLICE_SECONDS
    while time.time() < end and pacing.index_slice():
        if time.monotonic() > pause:
            index_until.delay(end)
            return


@sweep(every_seconds=600)
def scrub() -> None:
    if storage.scrub_slice():
        scrub.delay()
