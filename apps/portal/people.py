"""The people who have connected to a party, as one of its tokens or logins may see them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.consent import grounds, selectors
from apps.consent.disclosure import Disclosure, disclose
from apps.consent.models import Consent
from apps.core.errors import NotFound
from apps.core.paging import PageQuery, page
from apps.portal import activity
from apps.tenants.actors import Actor
from apps.tenants.models import Member


class Reader(NamedTuple):
    actor: Actor
    id: str  # A token's or a seat's.

    @classmethod
    def of_token(cls, actor: Actor) -> "Reader":
        return cls(actor, str(actor.token_id))

    @property
    def party_id(self) -> str:
        return str(self.actor.party_id)

    @property
    def consents(self) -> QuerySet[Consent]:
        return selectors.readable(self.party_id, self.id)


class Connected(NamedTuple):
    id: str
    display_name: str | None
    consents: list[Consent]  # Newest first.


def not_connected() -> NotFound:
    """The same whether the person is unknown, has withdrawn, or consented to another purpose."""
    return NotFound("person", "Use an id and a purpose that GET /people lists.")


def connected(reader: Reader, query: PageQuery) -> tuple[list[Connected], str | None]:
    consents = reader.consents
    people, next_cursor = page(Member.objects.filter(pk__in=consents.values("person")), query)
    by_person: dict[str, list[Consent]] = {person.id: [] for person in people}
    for consent in consents.filter(person__in=people).order_by("-created_at"):
        by_person[consent.person_id].append(consent)
    newest = [found[0] for found in by_person.values() if found]
    return [
        Connected(it.person_id, it.public.get("display_name"), by_person[it.person_id])
        for it in read(reader, newest, only=["display_name"])
    ], next_cursor


@transaction.atomic
def read(
    reader: Reader, consents: Iterable[Consent], only: Collection[str] | None = None
) -> list[Disclosure]:
    """`consents` come from `reader.consents`."""
    now = timezone.now()
    found = (
        disclose(reader.actor, it, now, activity=activity.of_person, only=only)
        for it in grounds.of_consents([consent.id for consent in consents])
    )
    return list(filter(None, found))
