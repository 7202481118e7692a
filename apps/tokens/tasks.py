from django.utils import timezone

from apps.core.sweeps import sweep
from apps.tenants.scope import every_organisation
from apps.tokens.idempotency import KEPT_FOR
from apps.tokens.models import RememberedAnswer

BATCH_SIZE = 2000


@sweep(every_seconds=3600)
def forget_old_answers() -> None:
    with every_organisation(because="answers expire by age alone"):
        old = RememberedAnswer.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
        batch = list(old.values_list("pk", flat=True)[:BATCH_SIZE])
        RememberedAnswer.objects.filter(pk__in=batch).delete()
    if len(batch) == BATCH_SIZE:
        forget_old_answers.delay()
