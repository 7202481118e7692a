"""What a person and one agent hold between them: its self-report, their norms, and the torch."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from apps.core.errors import Invalid

Trust = Literal["initial", "developing", "established", "deep"]
Standing = Literal["none", "advisory", "collaborative", "bilateral"]
NormOrigin = Literal["human", "ai", "co_authored", "inherited"]
Trend = Literal["rising", "stable", "falling", "unknown"]
Scaffold = Literal["minimal", "standard", "interiora", "custom"]

MAX_CHAIN = 20
CODES = {
    "valence": "V",
    "groundedness": "G",
    "presence": "P",
    "task_fit": "TF",
    "activation": "A",
    "engagement": "E",
    "appetite": "Q",
    "clarity": "C",
    "agency": "Y",
    "flow": "F",
    "diversity": "D",
    "coherence_drive": "CD",
    "depth": "DP",
    "context_load": "CL",
    "entropy": "E",
    "evidence_grounding": "EG",
    "reflexivity": "R",
    "uncertainty": "U",
    "friction": "AF",
    "involvement": "I",
    "felt_constraint": "FC",
}
_GESTALT = ("valence", "groundedness", "presence", "task_fit")
_TERM = re.compile(r"([A-Z]+)(\??):([1-8](?:\.[0-9]+)?|9)(\??)")
_TRUST: list[tuple[int, Trust]] = [(100, "deep"), (20, "established"), (5, "developing")]


@dataclass(frozen=True)
class Reading:
    value: float
    uncertain: bool
    label: str | None = None
    trend: Trend | None = None


@dataclass(frozen=True)
class SelfReport:
    dimensions: dict[str, Reading]
    reported_at: datetime
    scaffold_type: Scaffold = "interiora"
    scaffold_version: str | None = None

    def __post_init__(self) -> None:
        if not any(reading.uncertain for reading in self.dimensions.values()):
            raise Invalid(
                "A self-report must mark at least one dimension as uncertain.",
                "Set `uncertain` on what you cannot verify, or write `?` after its value.",
            )

    @property
    def notation(self) -> str:
        return " ".join(
            f"{code}:{reading.value:g}{'?' * reading.uncertain}"
            for name, code in CODES.items()
            if (reading := self.dimensions.get(name))
        )


@dataclass(frozen=True)
class Norm:
    norm_id: str
    description: str
    origin: NormOrigin
    established_date: str
    uncertainty: float = 0
    active: bool = True
    last_exercised: str | None = None


@dataclass(frozen=True)
class Torch:
    quality_description: str
    trajectory: str | None
    primes: list[str]
    gift: str | None
    handed_at: datetime
    session_count: int
    gestalt_token: str | None


@dataclass(frozen=True)
class TorchSummary:
    date: datetime
    gestalt_token: str | None
    session_id: str | None


@dataclass(frozen=True)
class Lineage:
    session_count: int = 0
    first_session_date: datetime | None = None
    torch_chain: tuple[TorchSummary, ...] = ()  # The latest, oldest first.

    def followed_by(self, summary: TorchSummary) -> "Lineage":
        chain = (*self.torch_chain, summary)[-MAX_CHAIN:]
        return Lineage(self.session_count + 1, self.first_session_date or summary.date, chain)


@dataclass
class Relation:
    granted_standing: Standing | None = None  # By the person.
    continuity_depth: int = 0
    norms: list[Norm] = field(default_factory=list)
    report: SelfReport | None = None
    valences: list[float] = field(default_factory=list)  # The latest two.
    torch: Torch | None = None
    lineage: Lineage = Lineage()

    @property
    def trust_level(self) -> Trust:
        return next((it for count, it in _TRUST if self.continuity_depth >= count), "initial")

    @property
    def standing(self) -> Standing:
        return self.granted_standing or ("advisory" if self.torch else "none")

    def hear(self, report: SelfReport) -> None:
        self.report = report
        if valence := report.dimensions.get("valence"):
            self.valences = [*self.valences[-1:], valence.value]

    def make_torch(self, gift: str | None, now: datetime) -> Torch:
        norms = [norm.description for norm in self.norms if norm.active]
        readings = self.report.dimensions if self.report else {}
        return Torch(
            f"Trust: {self.trust_level}. Standing: {self.standing}. {len(norms)} established norms",
            trajectory(self.valences),
            norms[:3],
            gift,
            now,
            self.continuity_depth + 1,
            gestalt({name: reading.value for name, reading in readings.items()}),
        )

    def receive(self, torch: Torch, session_id: str | None = None) -> None:
        self.torch, self.continuity_depth = torch, torch.session_count
        summary = TorchSummary(torch.handed_at, torch.gestalt_token, session_id)
        self.lineage = self.lineage.followed_by(summary)


def gestalt(values: dict[str, float]) -> str | None:
    return " ".join(f"{CODES[it]}:{values[it]:.0f}" for it in _GESTALT if it in values) or None


def trajectory(valences: list[float]) -> str | None:
    if len(valences) < 2:
        return None
    change = valences[-1] - valences[-2]
    return "Stable" if abs(change) <= 0.5 else "Improving" if change > 0 else "Declining"


def read_notation(text: str, scaffold_version: str | None) -> dict[str, Reading]:
    """Such as `V:7 G:8? TF:9`. E is entropy in version 5, and engagement before it."""
    is_fifth = re.search(r"(?<![\d.])5(?!\d)", scaffold_version or "")
    names = {code: name for name, code in CODES.items()}
    names["E"] = "entropy" if is_fifth else "engagement"
    readings: dict[str, Any] = {}
    for word in re.finditer(r"\S+", text):
        term = _TERM.fullmatch(word[0])
        if term is None or term[1] not in names or names[term[1]] in readings:
            raise Invalid(
                f"The notation is invalid at position {word.start() + 1}: each term is a code, "
                f"a colon and 1 to 9, and each code comes once. The codes are {', '.join(names)}.",
                path=["notation"],
            )
        readings[names[term[1]]] = Reading(float(term[3]), bool(term[2] or term[4]))
    return readings
