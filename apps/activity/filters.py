"""What narrows a list of events, in the API and on pages alike."""

from datetime import date, datetime, time

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from pydantic import Field

from apps.audit.models import APPEND, HAS_A_PARTY, NOT_AN_APPEND, Event
from apps.audit.registry import ACTIONS, Kind
from apps.core.paging import PageQuery
from apps.core.payloads import Id, validate

EARLIEST, LATEST = date(1970, 1, 1), date(9000, 1, 1)


class EventQuery(PageQuery):
    kind: Kind | None = None
    action: str | None = Field(None, pattern=r"^[a-z0-9_.]{1,64}$")
    party_id: Id | None = Field(None, description="The party that acted, or that it concerns.")
    since: date | None = Field(None, ge=EARLIEST, le=LATEST, description="The first day, in UTC.")
    until: date | None = Field(None, ge=EARLIEST, le=LATEST, description="The last day, in UTC.")

    def narrow(self, events: QuerySet[Event]) -> QuerySet[Event]:
        zone = timezone.get_current_timezone()  # On a person's page it is theirs.
        if self.kind:
            events = _of(events, [name for name, it in ACTIONS.items() if it.kind == self.kind])
        if self.action:
            events = _of(events, [self.action])
        if self.party_id:
            events = events.filter(HAS_A_PARTY, party_id=self.party_id)
        if self.since:
            events = events.filter(created_at__gte=datetime.combine(self.since, time.min, zone))
        if self.until:
            events = events.filter(created_at__lte=datetime.combine(self.until, time.max, zone))
        return events

    @property
    def is_narrowed(self) -> bool:
        return any((self.kind, self.action, self.party_id, self.since, self.until))


def _of(events: QuerySet[Event], actions: list[str]) -> QuerySet[Event]:
    """The index of actions leaves appends out, and is used only by a query that says so."""
    return (events if APPEND in actions else events.filter(NOT_AN_APPEND)).filter(
        action__in=actions
    )


def from_form(request: HttpRequest) -> EventQuery:
    """A form sends its empty fields too."""
    return validate(EventQuery, {name: it for name, it in request.GET.dict().items() if it})
