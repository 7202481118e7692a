"""The people who have connected to a party, as one of its tokens or logins may see them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from apps.consent import grounds, selectors
from apps.consent.disclosure import Disclosure, Only, disclose_each, terms_for_party
from apps.consent.models import Consent, Seat
from apps.consent.protocol.fields import purpose_key
from apps.core.paging import PageQuery, page
from apps.portal import activity
from apps.tenants.actors import Actor
from apps.tenants.models import Member
from apps.tokens import scopes


class Reader(NamedTuple):
    actor: Actor
    id: str  # A token's or a seat's.

    @classmethod
    def of_token(cls, actor: Actor) -> "Reader":
        return cls(actor, str(actor.token_id))

    @classmethod
    def of_seat(cls, seat: Seat) -> "Reader":
        """It acts for the party, with none of the member's own rights."""
        held = frozenset(scopes.STAKEHOLDER if seat.may_invite else scopes.STAKEHOLDER_DEFAULT)
        actor = Actor(
            seat.organisation_id, "human", seat.member_id, False, held, None, seat.party_id
        )
        return cls(actor, seat.id)

    @property
    def party_id(self) -> str:
        return str(self.actor.party_id)

    @property
    def consents(self) -> QuerySet[Consent]:
        return selectors.readable(self.party_id, self.id)

    def consents_for(self, purpose: str) -> QuerySet[Consent]:
        """All of them, if no purpose is named."""
        return self.consents.filter(purpose_key=purpose_key(purpose)) if purpose else self.consents


class Connected(NamedTuple):
    id: str
    display_name: str | None
    consents: list[dict[str, Any]]  # Newest first.


def connected(reader: Reader, query: PageQuery) -> tuple[list[Connected], str | None]:
    """A name is context too, so listing people is a disclosure of each one's."""
    consents, now = reader.consents, timezone.now()
    # As a subquery, a planner with stale statistics runs it again for each member.
    person_ids = set(consents.values_list("person", flat=True))
    people, next_cursor = page(Member.objects.filter(pk__in=person_ids), query)
    theirs = consents.filter(person__in=people).order_by("-created_at").values_list("pk", flat=True)
    each = grounds.of_consents(list(theirs))
    newest = {it.subject.person_id: it for it in reversed(each)}
    found = {
        it.person_id: Connected(it.person_id, it.public.get("display_name"), [])
        for it in disclose_each(reader.actor, list(newest.values()), now, only=("display_name",))
    }
    for it in each:
        found[it.subject.person_id].consents.append(terms_for_party(it, now))
    return [found[it.id] for it in people if it.id in found], next_cursor


def read(reader: Reader, consents: Iterable[Consent], only: Only = None) -> list[Disclosure]:
    """`consents` come from `reader.consents`."""
    each = grounds.of_consents([consent.id for consent in consents])
    return disclose_each(reader.actor, each, timezone.now(), activity=activity.of_people, only=only)
