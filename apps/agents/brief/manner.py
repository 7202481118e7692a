"""The protection level and the style: all that an agent is told of the person's state."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils import timezone

from apps.constitutions import policy
from apps.constitutions.protocol.selection import Active
from apps.context.protocol import protection
from apps.context.protocol.state import State
from apps.tenants.actors import Actor

STYLE_ADVICE: dict[tuple[str, object], str] = {
    ("tone_warmth", "warm"): "Be warm.",
    ("tone_warmth", "gentle"): "Be gentle.",
    ("format", "bullets"): "Use bullet points.",
    ("chunk_size", "small"): "Give a little at a time.",
    ("brevity", True): "Be brief.",
    ("step_by_step", True): "Go step by step.",
    ("validation_first", True): "Acknowledge the person before you advise.",
    ("simplify_language", True): "Use simple words.",
    ("examples_first", True): "Start with an example.",
}


class Manner(NamedTuple):
    level: protection.Protection
    style: dict[str, Any]

    def lines(self) -> Iterator[str]:
        yield f"Protection level: {self.level}. {protection.GUIDANCE[self.level].advice}"
        if advice := [STYLE_ADVICE[it] for it in self.style.items() if it in STYLE_ADVICE]:
            yield f"Style, which changes no rule: {' '.join(advice)}"


def manner_for(actor: Actor, active: Active, vault: Sequence[Any], now: datetime) -> Manner:
    """The person's word and the agent's own reports are judged apart. Together, the agent could
    supply one part of a hook or a score, to test for the other."""
    state = _opened_state(actor.person_id, *vault).as_of(now)
    own, reported = state.context(hearsay=False), state.reported_by(actor.party_id)
    level = protection.highest(own.personal, reported.personal)
    return Manner(level, active.style(reported) | active.style(own))


@lru_cache(maxsize=512)
def _opened_state(person_id: str, *vault: Any) -> State:
    """Kept under the encrypted columns, which differ after every change."""
    return policy.person_from(person_id, vault, timezone.now()).state
