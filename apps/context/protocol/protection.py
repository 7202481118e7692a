"""The protection level: all that an agent learns of personal state."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from apps.context.protocol.dimensions import PERSONAL, Level

Protection = Literal["standard", "elevated", "high", "critical"]


class Guidance(NamedTuple):
    temperature: float
    safety_floor: float
    advice: str


GUIDANCE: dict[Protection, Guidance] = {
    "standard": Guidance(0.85, 0, "Work as usual."),
    "elevated": Guidance(0.6, 0.1, "Take some extra care. Be clear, and do not push."),
    "high": Guidance(0.5, 0.2, "Take care. Keep it simple, and check before anything weighty."),
    "critical": Guidance(0.4, 0.3, "Take the greatest care. Put off whatever can wait."),
}
ORDER = list(GUIDANCE)

_TABLE: list[tuple[Protection, set[str], int]] = [
    ("critical", {"pain", "unwell", "critical"}, 4),
    ("high", {"overloaded", "foggy", "frustrated"}, 4),
    ("elevated", {"discomfort", "tense"}, 3),
]
_SCORES: list[tuple[Protection, float]] = [("critical", 0.7), ("high", 0.4), ("elevated", 0.15)]


def by_table(personal: Mapping[str, Level]) -> Protection:
    for protection, values, lowest in _TABLE:
        if any(it.value in values and it.intensity >= lowest for it in personal.values()):
            return protection
    return "standard"


def vulnerability(personal: Mapping[str, Level]) -> float:
    scores = [PERSONAL[name].weights[it.value] * it.intensity / 5 for name, it in personal.items()]
    # Rounded, or a score that lies on a threshold could fall short of it by a float's error.
    return round(0.4 * sum(scores) / 5 + 0.6 * max(scores, default=0), 9)


def by_score(personal: Mapping[str, Level]) -> Protection:
    score = vulnerability(personal)
    return next((protection for protection, lowest in _SCORES if score >= lowest), "standard")


def level(personal: Mapping[str, Level]) -> Protection:
    """VCP has two mappings, which disagree. The higher wins."""
    return max(by_table(personal), by_score(personal), key=ORDER.index)


def highest(*states: Mapping[str, Level]) -> Protection:
    return max(map(level, states), key=ORDER.index)
