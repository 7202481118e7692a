from django.utils import timezone

from apps.erasure.models import Erasure
from apps.tenants.scope import scope

OTHER_PAGES = {"/erased/"}


def populate(world):
    with scope(world.person.organisation.id):
        done = {"due_at": None, "erased_at": timezone.now()}
        Erasure.objects.create(organisation=world.person.organisation, member_id="mem_0", **done)
