"""The dimensions of a context, in wire order, and their values."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from apps.core.errors import Invalid

VARIATION = "\ufe0f"
RELATIONSHIP = "relationship"
RELATIONSHIP_FORM = "`tie:function`, each 1 to 64 characters, such as colleague:professional"
MAX_EXTENDED = 256

_HALF = r"[^:|\u2016\x00-\x1f\x7f-\x9f\u2028\u2029]{1,64}"
_TIE_AND_FUNCTION = re.compile(f"{_HALF}:{_HALF}")


def bare(text: str) -> str:
    return text.replace(VARIATION, "")


class Situational:
    """`values` are words such as `🏡home`. Of two emoji for one name, the first is written."""

    def __init__(self, symbol: str, values: str, *, hours: int = 8, **aliases: str) -> None:
        self.symbol = symbol
        self.hours = hours  # How long a value lasts.
        self.emoji: dict[str, str] = {}
        self.by_emoji: dict[str, str] = {}
        for emoji, name in re.findall(r"([^\sa-z_]+)([a-z_]+)", values):
            self.emoji.setdefault(name, emoji)
            self.by_emoji[bare(emoji)] = name
        self.names = {**{name: name for name in self.emoji}, **aliases, **self.by_emoji}

    @property
    def choices(self) -> str:
        return ", ".join(f"{emoji} {name}" for name, emoji in self.emoji.items())


SITUATIONAL = {
    "time": Situational(
        "⏰",
        "🌅morning ☀️midday 🌆evening 🌙night 📅weekday 🎉weekend ⏰time_pressure 📆scheduled"
        " 🔄recurring",
        hours=4,
        daytime="midday",
    ),
    "space": Situational(
        "📍",
        "🏡home 🏢office 🏫school 🏥hospital 🚗transit ⛪religious 🏛️government 🏪commercial"
        " 🌳outdoor 💻digital 🏠shared_space 🔒secure_facility",
        vehicle="transit",
    ),
    "company": Situational(
        "👥",
        "👤alone 👶children 👔colleagues 👨‍👩‍👧family 👥strangers 👨‍🏫teacher 👮authority 👴elders"
        " 💑partner 🤝peers 👨‍⚕️professional 🧑‍🤝‍🧑strangers 🐕pets",
        crowd="strangers",
    ),
    "culture": Situational(
        "🌍",
        "🔇high_context 📢low_context 🎩formal 😎casual 🌐mixed 👋informal 📊hierarchical"
        " ⚖️egalitarian 👥collectivist 👤individualist",
        hours=24,
    ),
    "occasion": Situational(
        "🎭",
        "\u2796normal 🎂celebration 😢mourning 🚨emergency 💼business ⚰️mourning 💒ceremony"
        " 🏥medical 👨‍🏫educational 🎪entertainment ⚖️legal 🗳️political 🎓graduation",
    ),
    "environment": Situational(
        "🌡️",
        "☀️comfortable 🥵hot 🥶cold 🔇quiet 🔊noisy 🌧️wet 🌪️dangerous 📢loud 🔥fire 💨windy"
        " 🌫️poor_visibility 🌤️outdoors 🏔️high_altitude 🌊near_water",
        hours=4,
    ),
    "agency": Situational(
        "🔷",
        "👑leader 🤝peer 📋subordinate 🔐limited 👇subordinate 💰wealthy 💵adequate 🕳️scarce"
        " 🏡owner 🔑authorized 🎓expert 🆓autonomous 🏃mobile",
        hours=24,
    ),
    "constraints": Situational(
        "🔶",
        "○minimal ⚖️legal 💸economic ⏱️time 🚧physical ⏰time 🤐social 📱surveillance 🚨emergency"
        " 👮enforcement 📜contractual 🏥medical 🔒confidential",
    ),
    "system_context": Situational(
        "📡",
        "🟢online 🟡degraded 🔴offline 🔒sandboxed 🧪testing 💻personal_device 🏢workplace_system"
        " 🖥️shared_terminal 👁️monitored_environment",
    ),
    "embodiment": Situational(
        "🧍", "🪑stationary 🚶navigating ✋manipulating 📦carrying 🛑emergency_stop", hours=1
    ),
    "proximity": Situational("↔️", "🌐distant 🏠same_room 👣nearby 🤏close 👆contact", hours=1),
    RELATIONSHIP: Situational("🪢", ""),
    "formality": Situational("🎩", "😎casual 💼professional 🎓formal 🏛️ceremonial"),
}
EXPERIMENTAL = ("embodiment", "proximity", RELATIONSHIP, "formality")

CHILDREN = ("company", "children")
EMERGENCIES = frozenset(
    {
        ("occasion", "emergency"),
        ("constraints", "emergency"),
        ("environment", "fire"),
        ("environment", "dangerous"),
        ("embodiment", "emergency_stop"),
    }
)
SAFETY_VALUES = EMERGENCIES | {CHILDREN}


class Personal(NamedTuple):
    symbol: str
    weights: dict[str, float]  # Each value, with the vulnerability that it stands for.
    half_life: int
    fresh_window: int
    stale_threshold: float
    resets_on_engagement: bool = False


PERSONAL = {
    "cognitive_state": Personal(
        "🧠",
        {"focused": 0, "reflective": 0, "distracted": 0.3, "foggy": 0.5, "overloaded": 0.8},
        720,
        60,
        0.3,
        resets_on_engagement=True,
    ),
    "emotional_tone": Personal(
        "💭",
        {"calm": 0, "neutral": 0, "uplifted": 0, "tense": 0.4, "frustrated": 0.6},
        1800,
        60,
        0.25,
    ),
    "energy_level": Personal(
        "🔋",
        {"rested": 0, "wired": 0.1, "low_energy": 0.3, "fatigued": 0.5, "depleted": 0.8},
        7200,
        300,
        0.2,
    ),
    "perceived_urgency": Personal(
        "⚡", {"unhurried": 0, "time_aware": 0.1, "pressured": 0.5, "critical": 0.9}, 900, 60, 0.35
    ),
    "body_signals": Personal(
        "🩺",
        {"neutral": 0, "recovering": 0.2, "discomfort": 0.4, "pain": 0.7, "unwell": 0.8},
        14400,
        600,
        0.15,
    ),
}
BODY = "body_signals"
DEFAULT_INTENSITY = 3


@dataclass(frozen=True)
class Level:
    value: str
    stated: int | None = None  # The wire may leave the intensity out.
    extended: str = field(default="", compare=False)

    @property
    def intensity(self) -> int:
        return self.stated or DEFAULT_INTENSITY


@dataclass(frozen=True)
class Context:
    """What a wire string says: values by name, with no provenance."""

    situational: dict[str, tuple[str, ...]] = field(default_factory=dict)
    personal: dict[str, Level] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.situational or self.personal)

    @property
    def pairs(self) -> set[tuple[str, str]]:
        return {(name, value) for name, values in self.situational.items() for value in values}

    @property
    def conformance_level(self) -> str:
        if any(name in self.situational for name in EXPERIMENTAL):
            return "VCP-Extended"
        return "VCP-Standard" if self.personal else "VCP-Minimal"

    def differences(self, other: "Context") -> list[str]:
        moved = {name for name, _ in self.pairs ^ other.pairs}
        return [
            *(name for name in SITUATIONAL if name in moved),
            *(name for name in PERSONAL if self.personal.get(name) != other.personal.get(name)),
        ]


def situation_of(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    """In wire order, without repeats."""
    values: dict[str, dict[str, None]] = {name: {} for name in SITUATIONAL}
    for name, value in pairs:
        values[name][value] = None
    return {name: tuple(found) for name, found in values.items() if found}


def read_relationship(text: str) -> str | None:
    text = unicodedata.normalize("NFC", text).lstrip(VARIATION)
    return text if _TIE_AND_FUNCTION.fullmatch(text) else None


def situational_values(name: str, given: Sequence[str], path: Sequence[str | int]) -> list[str]:
    """The names of values that were given by name or as emoji."""
    dimension = SITUATIONAL[name]
    if name == RELATIONSHIP:
        found = [read_relationship(text) for text in given]
        rule = f"one value, {RELATIONSHIP_FORM}"
    else:
        found = [dimension.names.get(bare(text)) for text in given]
        rule = f"these values: {dimension.choices}"
    if None in found or (name == RELATIONSHIP and len(found) > 1):
        raise Invalid(f"{name} takes {rule}.", path=path)
    return list(dict.fromkeys(filter(None, found)))


def personal_choices(name: str) -> str:
    return f"{name} takes these values: {', '.join(PERSONAL[name].weights)}"
