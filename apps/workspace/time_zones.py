from functools import cache
from zoneinfo import available_timezones

from django.db import transaction

from apps.audit import services as audit
from apps.core.errors import Invalid
from apps.tenants.actors import Actor
from apps.tenants.models import Member


@cache
def names() -> list[str]:
    return sorted(available_timezones() - {"localtime"})


@transaction.atomic
def choose(actor: Actor, name: str) -> None:
    """An empty name follows the browser."""
    zone = next(
        (zone for zone in ["", *names()] if zone.lower() == name.lower().replace(" ", "_")), None
    )
    if zone is None:
        raise Invalid(
            f"“{name[:60]}” is not a time zone. Pick one from the list, such as Europe/Oslo."
        )
    if Member.objects.filter(pk=actor.person_id).exclude(time_zone=zone).update(time_zone=zone):
        audit.record(actor, "member.updated", actor.person_id, details={"fields": ["time_zone"]})
