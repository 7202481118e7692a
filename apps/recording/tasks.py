from celery import shared_task

from apps.recording.services import trash


@shared_task
def purge_trash() -> None:
    if trash.purge_slice():
        purge_trash.delay()
