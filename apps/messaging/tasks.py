from django.db.models import DateTimeField, ExpressionWrapper, F
from django.utils import timezone

from apps.core.sweeps import sweep
from apps.messaging.models import Deal, Letter
from apps.messaging.services.delivery import ESCALATIONS_KEPT
from apps.tenants.scope import every_organisation

BATCH_SIZE = 500


@sweep(every_seconds=60)
def erase_old_payloads() -> None:
    """The plain words of a sent message stay. Those of a received one go after 90 days."""
    now = timezone.now()
    oldest = now - ESCALATIONS_KEPT
    ends_at = ExpressionWrapper(F("created_at") + ESCALATIONS_KEPT, DateTimeField())
    with every_organisation(because="messages grow old in every organisation"):
        ids = list(Letter.objects.filter(due_at__lte=now).values_list("pk", flat=True)[:BATCH_SIZE])
        due = Letter.objects.filter(pk__in=ids)
        due.filter(is_sent=True).update(sealed_envelope=None, due_at=None)
        due.filter(is_sent=False, created_at__lte=oldest).delete()
        due.filter(is_sent=False).update(sealed_envelope=None, due_at=ends_at)
        deals = Deal.objects.filter(created_at__lte=oldest).values("pk")[:BATCH_SIZE]
        erased, _ = Deal.objects.filter(pk__in=deals).delete()
    if BATCH_SIZE in (len(ids), erased):
        erase_old_payloads.delay()
