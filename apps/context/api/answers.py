"""What the routes answer: the models that describe it, and the functions that build it."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from apps.context.models import Profile
from apps.context.payloads.profiles import ProfileDocument
from apps.context.protocol import relational, wire
from apps.context.protocol.decay import Curve, Lifecycle
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL, Context, situation_of
from apps.context.protocol.machine import Mode
from apps.context.protocol.presets import EVERYDAY
from apps.context.protocol.protection import Protection
from apps.context.protocol.state import Origin, Signal, Source
from apps.context.protocol.transitions import Severity, Transition
from apps.context.selectors import PersonContext
from apps.core.api import Answer
from apps.core.paging import Page
from apps.tenants.models import Party


class Described(BaseModel):
    """Only the OpenAPI document needs these built."""

    model_config = ConfigDict(defer_build=True)


class OriginRow(Described):
    source: Source
    confidence: float
    declared_at: datetime
    inferred: bool
    hearsay: bool
    reported_by: str | None
    expires_at: datetime | None


class SignalRow(OriginRow):
    value: str
    intensity: int = Field(description="As it is now, rounded up.")
    declared_intensity: int
    declared_source: Source = Field(description="`source` turns `decayed`; this does not.")
    extended: str | None
    lifecycle: Lifecycle
    pinned: bool
    curve: Curve
    half_life_seconds: float


class CircumstanceRow(OriginRow):
    dimension: str
    value: str


class EmergencyRow(Described):
    since: datetime
    situational: dict[str, list[str]]


class StateAnswer(Described):
    wire: str = Field(description="It carries no source, confidence, time or sub-signal.")
    situational: dict[str, list[str]]
    situational_provenance: list[CircumstanceRow]
    personal: dict[str, SignalRow]
    protection_level: Protection
    transition: Severity
    last_transition: Transition | None
    mode: Mode
    emergency: EmergencyRow | None
    active_profile_id: str | None


class SettingsAnswer(Described):
    keep_history: bool
    infer_body_signals: bool
    chosen_profile_id: str | None
    presets: dict[str, str]


class HistoryRow(Described):
    wire: str
    protection_level: Protection
    transition: Transition


class HistoryPage(Described, Page):
    entries: list[HistoryRow]


class Received(Described):
    ok: Literal[True]


class LevelRow(Described):
    value: str
    intensity: int
    extended: str | None


class Decoded(Described):
    canonical: str
    situational: dict[str, list[str]]
    personal: dict[str, LevelRow]
    conformance_level: str


class Vocabulary(Described):
    situational: dict[str, dict[str, Any]]
    personal: dict[str, dict[str, Any]]
    presets: dict[str, dict[str, str]]


class ProfileAnswer(ProfileDocument):
    """`private_context` is in the answer to `read_profile` alone."""

    id: str
    active: bool
    warnings: list[str] = []


class ProfilePage(Described, Page):
    profiles: list[ProfileAnswer]


class SelfReportRow(Described):
    dimensions: dict[str, relational.Reading]
    notation: str
    reported_at: datetime
    scaffold_type: relational.Scaffold
    scaffold_version: str | None


class RelationshipAnswer(Described):
    id: str = Field(description="The agent's party id.")
    trust_level: relational.Trust
    standing: relational.Standing
    continuity_depth: int
    established_norms: list[relational.Norm]
    ai_self_model: SelfReportRow | None
    torch: relational.Torch | None
    lineage: relational.Lineage


class RelationshipPage(Described, Page):
    relationships: list[RelationshipAnswer]


def state(person: PersonContext) -> Answer:
    live, profile = person.state, person.active_profile
    context, machine = live.context(), live.machine
    emergency = {"since": machine.since, "situational": situation_of(machine.signs)}
    return {
        "wire": wire.encode(context),
        "situational": context.situational,
        "situational_provenance": [
            {"dimension": it.dimension, "value": it.value, **_origin(it.origin, it.expires_at)}
            for it in live.situation
        ],
        "personal": {it: signal(it, live.signals[it], person.now) for it in context.personal},
        "protection_level": person.protection_level,
        "transition": live.transition.severity if live.transition else "none",
        "last_transition": live.transition,
        "mode": machine.mode,
        "emergency": emergency if machine.signs else None,
        "active_profile_id": profile.id if profile else None,
    }


def signal(name: str, given: Signal, now: datetime) -> Answer:
    intensity, decay = given.level(now).intensity, given.decay
    return {
        "value": given.value,
        "intensity": intensity,
        "declared_intensity": given.intensity,
        "extended": given.extended or None,
        **_origin(given.origin, given.expires_at),
        "source": given.origin.source if intensity == given.intensity else "decayed",
        "declared_source": given.origin.source,
        "lifecycle": decay.lifecycle(given.intensity, given.elapsed(now), PERSONAL[name]),
        "pinned": decay.pinned,
        "curve": decay.curve,
        "half_life_seconds": decay.half_life,
    }


def _origin(origin: Origin, expires_at: datetime | None) -> Answer:
    labels = {"inferred": origin.is_inferred, "hearsay": bool(origin.reported_by)}
    return {**vars(origin), **labels, "expires_at": expires_at}


def decoded(context: Context) -> Answer:
    return {
        "canonical": wire.encode(context),
        "situational": context.situational,
        "personal": {
            name: {"value": it.value, "intensity": it.intensity, "extended": it.extended or None}
            for name, it in context.personal.items()
        },
        "conformance_level": context.conformance_level,
    }


def vocabulary() -> Answer:
    return {
        "situational": {
            name: {"symbol": it.symbol, "values": it.emoji, "lasts_seconds": it.hours * 3600}
            for name, it in SITUATIONAL.items()
        },
        "personal": {
            name: {"symbol": it.symbol, "values": [*it.weights], "half_life_seconds": it.half_life}
            for name, it in PERSONAL.items()
        },
        "presets": {name: preset._asdict() for name, preset in EVERYDAY.items()},
    }


def profile(person: PersonContext, row: Profile, *, whole: bool = False) -> Answer:
    active = person.active_profile
    document = person.whole_document(row) if whole else person.document(row)
    return {"id": row.id, "active": bool(active and active.id == row.id), **document}


def relationship(party: Party, relation: relational.Relation) -> Answer:
    report = relation.report
    return {
        "id": party.id,
        "trust_level": relation.trust_level,
        "standing": relation.standing,
        "continuity_depth": relation.continuity_depth,
        "established_norms": relation.norms,
        "ai_self_model": report and {**asdict(report), "notation": report.notation},
        "torch": relation.torch,
        "lineage": relation.lineage,
    }
