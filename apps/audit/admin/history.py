"""A row's history, read from audit events: Django's own log knows no organisations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db.models import CharField, Q, Value
from django.db.models.functions import Concat

from apps.audit.admin.display import named_members, shown
from apps.audit.models import Event
from apps.core.paging import PageQuery, page
from apps.tenants.scope import every_organisation, scoped_organisation

Found = tuple[list[Event], str | None]


class Entry(NamedTuple):
    when: object
    what: str
    who: str
    details: str


def newest(where: Q, nouns: Sequence[str], cursor: str) -> Found:
    """`where` fixes the session or the subject. An action starts with its noun."""
    actions = Q(*(Q(action__startswith=f"{noun}.") for noun in nouns), _connector=Q.OR)
    ours = Q(tenant=scoped_organisation())
    # Given the bare column, a planner may walk the index of all the organisation's events.
    tenant = Concat("organisation_id", Value(""), output_field=CharField())
    with every_organisation(because="the query names the organisation itself"):
        events = Event.objects.alias(tenant=tenant).filter(ours, where, actions)
        return page(events, PageQuery(cursor=cursor))


def entries(events: Sequence[Event], details: Sequence[str]) -> list[Entry]:
    members = named_members().filter(pk__in={event.actor_member_id for event in events})
    names = dict(members.values_list("pk", "label"))  # type: ignore[misc]
    return [
        Entry(
            shown(event.created_at),
            event.action.replace(".", " ").replace("_", " ").capitalize(),
            _who(event, names.get(event.actor_member_id)),
            described({name: event.details.get(name) for name in details}),
        )
        for event in events
    ]


def _who(event: Event, name: str | None) -> str:
    if event.actor.startswith("ai:"):
        return f"An agent of {name}" if name else "A party"
    return name or event.actor.capitalize()


def described(details: Mapping[str, object]) -> str:
    return "; ".join(_detail(name, value) for name, value in details.items() if value)


def _detail(name: str, value: object) -> str:
    return f"{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
