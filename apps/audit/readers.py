"""Who sees which parts of an event."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from apps.audit import registry
from apps.audit.models import HAS_A_PARTY, Event
from apps.audit.protocol.entries import PARTS, REMOVAL, Body
from apps.audit.registry import Sees
from apps.tenants.actors import Actor

OUTLINE_ALONE, ALL_BUT_PRIVATE = PARTS[:1], PARTS[:3]
SESSION_PREFIX = "ses_"


class Reader(NamedTuple):
    member_id: str | None = None
    is_admin: bool = False
    party_id: str | None = None
    token_id: str | None = None  # Of the party.
    # People accept a stakeholder's tokens one by one, so each sees only what it did itself.
    is_agent: bool = False
    sees_private: bool = True  # Of their own events.

    @classmethod
    def of(cls, actor: Actor) -> "Reader":
        if not actor.party_id:
            return cls(actor.person_id, actor.is_admin)
        return cls(party_id=actor.party_id, token_id=actor.token_id, is_agent=bool(actor.member_id))

    def parts(self, body: Body) -> tuple[str, ...]:
        outline = body.outline
        if outline["person_id"] == self.member_id:
            return PARTS if self.sees_private else ALL_BUT_PRIVATE
        if outline["action"] == REMOVAL:
            return PARTS  # Everyone needs these, to check that erased entries were erased.
        action = registry.action(outline["action"])
        level = max(
            action.admins if self.is_admin else Sees.NOTHING,
            action.doer if self._acted(outline) else Sees.NOTHING,
        )
        if level < Sees.DETAILS:
            return OUTLINE_ALONE if level else ()
        if outline["actor_token_id"] == self.token_id:
            return ALL_BUT_PRIVATE
        # A session's id opens its recording URL.
        named = {"objects": body.objects, "details": body.details}
        return tuple(it for it in ALL_BUT_PRIVATE if not _names_a_session(named.get(it)))

    def _acted(self, outline: Mapping[str, Any]) -> bool:
        if not outline["actor"].startswith("ai:"):
            return bool(outline["actor_member_id"] == self.member_id)
        if self.is_agent:
            return bool(outline["party_id"] == self.party_id)
        return bool(outline["actor_token_id"] == self.token_id)

    def events(self) -> QuerySet[Event]:
        """Those that are listed for this reader. Each still goes through `parts`."""
        if self.is_admin:
            seen = [name for name, it in registry.ACTIONS.items() if it.admins]
            own = Q(person_id=self.member_id) if self.member_id else Q()
            return Event.objects.filter(Q(action__in=seen) | own)
        if not self.party_id:
            return Event.objects.filter(person_id=self.member_id)
        seen = [name for name, it in registry.ACTIONS.items() if it.doer]
        acted = Q(actor__startswith="ai:") if self.is_agent else Q(actor_token_id=self.token_id)
        return Event.objects.filter(HAS_A_PARTY, acted, party_id=self.party_id, action__in=seen)


def _names_a_session(part: Mapping[str, Any] | None) -> bool:
    return bool(part and (part.get("session_id") or f"'{SESSION_PREFIX}" in str(part)))


ADMIN = Reader(is_admin=True)  # The admin's pages show nobody's own events, not even the admin's.
