"""What other agents have passed to this one: its restraint, and the torch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from apps.agents.brief.prompt import Entry, Rank, Section
from apps.constitutions import restraints
from apps.constitutions.protocol.restraints import SUSPENSIONS, Restraint
from apps.messaging.services import handoffs
from apps.tenants.actors import Actor
from apps.tokens import scopes

# For the token lookup, so that an agent with neither costs no query.
COLUMNS = f"""{restraints.COLUMNS},
    EXISTS (SELECT 1 FROM messaging_handoff WHERE taker_id = token.party_id)"""
JOIN = restraints.JOIN
WIDTH = 3


class Passed(NamedTuple):
    restraint: Restraint
    torches: list[dict[str, Any]]

    def lines(self) -> Iterator[str]:
        if cause := self.restraint.suspension:
            yield f"{SUSPENSIONS[cause]} Take no action and spend nothing until you are resumed."
        if self.restraint.constraints:
            yield "Keep within the constraints below. They only forbid, and permit nothing."

    def sections(self) -> list[Section]:
        held = [Entry(Rank.ALWAYS, "constraint", it.words) for it in self.restraint.constraints]
        torches = [
            Entry(Rank.FACT, "torch", {name: it for name, it in torch.items() if it})
            for torch in self.torches
        ]
        return [
            Section("constraints", "Constraints from your parent agent", held),
            Section("torches", "Sessions that another agent handed to you, in its words", torches),
        ]


def passed_to(actor: Actor, columns: Sequence[Any], session_id: str | None) -> Passed:
    suspension, constraints, has_torch = columns
    is_wanted = has_torch and actor.may(scopes.READ)
    torches = handoffs.torches_for(actor, session_id) if is_wanted else []
    return Passed(restraints.of(suspension, constraints), torches)
