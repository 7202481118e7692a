from celery import current_app, shared_task
from celery.signals import worker_ready
from django.conf import settings
from django.utils import timezone

from apps.core import broker
from apps.core.models import Heartbeat


@shared_task
def heartbeat() -> None:
    Heartbeat.objects.update_or_create(pk=1, defaults={"seen_at": timezone.now()})


@shared_task
def prune_broker() -> None:
    broker.prune_delivered()


@worker_ready.connect
def sweep_at_start(**_: object) -> None:
    """Beat forgets its schedule when it stops, so frequent restarts would skip the slow sweeps."""
    for task in settings.CELERY_BEAT_SCHEDULE:
        current_app.send_task(task)
