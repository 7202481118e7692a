from datetime import timedelta

from django.utils import timezone

from apps.core.sweeps import sweep
from apps.inbox.models import Item
from apps.tenants.scope import every_organisation

KEPT_FOR = timedelta(days=1)  # So that an agent which polls late is told, not given a 404.
BATCH_SIZE = 500


@sweep(every_seconds=600)
def erase_old_items() -> None:
    with every_organisation(because="questions grow old in every organisation"):
        old = Item.objects.filter(expires_at__lt=timezone.now() - KEPT_FOR)
        erased, _ = Item.objects.filter(pk__in=old.values("pk")[:BATCH_SIZE]).delete()
    if erased == BATCH_SIZE:
        erase_old_items.delay()
