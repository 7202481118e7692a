"""Reading a person's context. Expiry and decay are judged here, by the clock.

Nothing here checks who asks. The caller decides what may leave its owner.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from apps.context.models import HistoryEntry, Profile, Relationship, Vault
from apps.context.protocol import profiles, protection, transitions
from apps.context.protocol.dimensions import Context, situation_of
from apps.context.protocol.profiles import Summary
from apps.context.protocol.relational import Relation
from apps.context.protocol.state import State
from apps.context.protocol.transitions import Moment, Transition
from apps.context.sealing import Key
from apps.core.errors import NotFound
from apps.tenants.models import Party

Document = dict[str, Any]


@dataclass
class Settings:
    keep_history: bool = False
    infer_body_signals: bool = False
    chosen_profile_id: str | None = None
    presets: dict[str, str] = field(default_factory=dict)
    profiles: list[Summary] = field(default_factory=list)  # Oldest first.


@dataclass(frozen=True)
class Past:
    wire: str
    protection_level: protection.Protection
    transition: Transition


class Shareable(NamedTuple):
    """A profile without its private context."""

    public: dict[str, Any]
    constraints: dict[str, bool]
    by_consent: dict[str, Any]
    preference_model: dict[str, Any]
    constitution: dict[str, Any]
    sharing_settings: dict[str, Any]


class PersonContext:
    """A person's settings and state as of `now`, from one row."""

    key: Key  # A person without a vault has none, and nothing to open with it.

    def __init__(self, person_id: str, vault: Vault | None, now: datetime) -> None:
        self.person_id, self.now = person_id, now
        self.settings, self.state = Settings(), State.empty(now)
        if vault:
            self.key = Key(vault)
            if vault.sealed_settings:
                self.settings = self.key.open(Settings, vault.sealed_settings)
            if vault.sealed_state:
                self.state = self.key.open(State, vault.sealed_state)
        before, machine, reports = self.moment, replace(self.state.machine), self.state.report_count
        # Another host's clock may be ahead of ours, and a signal must never rise again.
        self.now = now = max(now, self.state.settled_at)
        self.state.settle(now)
        # What has faded since the row was written.
        self.faded = transitions.detect(before, self.moment, "decay", now)
        if self.faded.changed:
            self.state.transition = self.faded
        has_moved = (self.state.machine, self.state.report_count) != (machine, reports)
        self.row_is_behind = bool(self.faded.changed) or has_moved

    @property
    def active_profile(self) -> Summary | None:
        """Hearsay has no say, or an agent could choose the profile that suits it."""
        context = self.state.context(hearsay=False)
        return profiles.active(self.settings.profiles, self.settings.chosen_profile_id, context)

    @property
    def protection_level(self) -> protection.Protection:
        """Hearsay is scored apart. In one sum, an agent's graded reports would weigh the rest."""
        own, every = (self.state.context(hearsay=it).personal for it in (False, True))
        return protection.highest(own, {name: every[name] for name in every if name not in own})

    def protection_for(self, party_id: str | None) -> protection.Protection:
        """What a party is told: from the person's own word, and from that party's reports."""
        own = self.state.context(hearsay=False).personal
        return protection.highest(own, self.state.reported_by(party_id).personal)

    @property
    def moment(self) -> Moment:
        context, profile = self.state.context(), self.active_profile
        return Moment(context, profile.flags, profile.persona) if profile else Moment(context)

    def for_rules(self, *, hearsay: bool) -> Context:
        """With hearsay, for rules that tighten; without, for any other.

        An emergency that has not been cleared is in the first, whatever was declared since.
        """
        context = self.state.context(hearsay=hearsay)
        heard = [*(it.pair for it in self.state.reported_situation), *self.state.machine.signs]
        pairs = [*sorted(context.pairs), *(heard if hearsay else ())]
        return Context(situation_of(pairs), context.personal)

    def profile_rows(self) -> QuerySet[Profile]:
        return Profile.objects.filter(vault_id=self.person_id)

    def profile_row(self, profile_id: str) -> Profile:
        row = self.profile_rows().filter(pk=profile_id).first()
        if row is None:
            raise NotFound("profile")
        return row

    def document(self, row: Profile) -> Document:
        """All of a profile but its private context."""
        document = self.key.open(dict, row.sealed)
        return {
            **document,
            "preference_model": profiles.aged(document["preference_model"], self.now),
        }

    def whole_document(self, row: Profile) -> Document:
        """For the person alone."""
        return {**self.document(row), "private_context": self.key.open(dict, row.sealed_private)}

    def shareable(self, profile_id: str) -> Shareable:
        document = self.document(self.profile_row(profile_id))
        return Shareable(
            document["public_profile"],
            document["constraints"],
            profiles.consent_fields(document),
            document["preference_model"],
            document["constitution"],
            document["sharing_settings"],
        )

    def history_rows(self) -> QuerySet[HistoryEntry]:
        return HistoryEntry.objects.filter(vault_id=self.person_id)

    def past(self, row: HistoryEntry) -> Past:
        return self.key.open(Past, row.sealed)

    def agents(self) -> QuerySet[Party]:
        return Party.objects.filter(person_id=self.person_id, removed_at=None)

    def agent(self, party_id: str | None) -> Party:
        party = self.agents().filter(pk=party_id or "").first()
        if party is None:
            raise NotFound("agent")
        return party

    def relations(self, agents: list[Party]) -> list[tuple[Party, Relation]]:
        rows = Relationship.objects.filter(vault_id=self.person_id, party__in=agents)
        found = {row.party_id: self.key.open(Relation, row.sealed) for row in rows}
        return [(agent, found.get(agent.id) or Relation()) for agent in agents]

    def relation(self, party_id: str | None) -> tuple[Party, Relation]:
        return self.relations([self.agent(party_id)])[0]


def context_of(person_id: str, now: datetime | None = None) -> PersonContext:
    vault = Vault.objects.filter(pk=person_id).first()
    return PersonContext(person_id, vault, now or timezone.now())
