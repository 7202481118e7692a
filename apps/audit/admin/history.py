"""A row's history, read from audit events: Django's own log knows no organisations."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import CharField, Q, Value
from django.db.models.functions import Concat

from apps.audit.admin.display import named_members, shown
from apps.audit.models import Event
from apps.core.paging import PageQuery, page
from apps.tenants.scope import every_organisation, scoped_organisation

LONGEST_TRANSACTION = timedelta(minutes=1)

Found = tuple[list[Event], str | None]


class Entry(NamedTuple):
    when: object
    what: str
    who: str
    details: str


def newest(where: Q, nouns: Sequence[str], cursor: str) -> Found:
    """`where` fixes the session, or that there is none. An action starts with its noun."""
    actions = Q(*(Q(action__startswith=f"{noun}.") for noun in nouns), _connector=Q.OR)
    ours = Q(tenant=scoped_organisation())
    # Given the bare column, a planner may walk the index of all the organisation's events.
    tenant = Concat("organisation_id", Value(""), output_field=CharField())
    with every_organisation(because="the query names the organisation itself"):
        events = Event.objects.alias(tenant=tenant).filter(ours, where, actions)
        return page(events, PageQuery(cursor=cursor))


def recorded_at(moment: datetime, action: str, subject_id: str) -> list[Event]:
    """The event of a change whose time is known. It lies just after that time in the index."""
    events = Event.objects.filter(created_at__range=(moment, moment + LONGEST_TRANSACTION))
    return list(events.filter(action=action, subject_id=subject_id).order_by("created_at")[:1])


def entries(events: Sequence[Event], details: Sequence[str]) -> list[Entry]:
    members = named_members().filter(pk__in={event.actor_member_id for event in events})
    names = dict(members.values_list("pk", "label"))  # type: ignore[misc]
    return [
        Entry(
            shown(event.created_at),
            event.action.replace(".", " ").replace("_", " ").capitalize(),
            _who(event, names.get(event.actor_member_id)),
            "; ".join(_detail(it, event.details[it]) for it in details if event.details.get(it)),
        )
        for event in events
    ]


def _who(event: Event, name: str | None) -> str:
    if event.actor.startswith("ai:"):
        return f"An agent of {name}" if name else "A party"
    return name or event.actor.capitalize()


def _detail(name: str, value: object) -> str:
    return f"{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
