from datetime import datetime, timedelta
from itertools import pairwise
from string import digits
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from apps.context.payloads import Exact, Label, Share, Values, one_of, problem
from apps.context.protocol import wire as codec
from apps.context.protocol.decay import BASELINE, Curve, Decay
from apps.context.protocol.dimensions import (
    DEFAULT_INTENSITY,
    EMERGENCIES,
    MAX_EXTENDED,
    PERSONAL,
    SITUATIONAL,
    personal_choices,
    situational_values,
)
from apps.context.protocol.presets import EVERYDAY
from apps.context.protocol.state import (
    INFERRED,
    Circumstance,
    Origin,
    Signal,
    Source,
    Update,
    refuse_future,
)
from apps.core.errors import Invalid
from apps.core.payloads import Id, Time
from apps.core.text import single_line

MAX_PRESETS = 20
WEEK = 7 * 24 * 3600

Seconds = Annotated[int, Field(ge=1, le=WEEK)]
Intensity = Annotated[int, Field(ge=1, le=5)]
PersonalName = Annotated[str, one_of(PERSONAL)]
SituationalName = Annotated[str, one_of(SITUATIONAL)]


class Step(Exact):
    after_seconds: Seconds
    intensity: Intensity


class DecayBody(Exact):
    curve: Curve = "exponential"
    half_life_seconds: Seconds | None = None
    full_decay_seconds: Seconds | None = Field(None, description="Linear: four half-lives.")
    steps: list[Step] = Field([], max_length=10, description="Step: a point each half-life.")

    @model_validator(mode="after")
    def fit_the_curve(self) -> Self:
        if (self.steps and self.curve != "step") or (
            self.full_decay_seconds and self.curve != "linear"
        ):
            raise problem("steps go with the curve `step`, and full_decay_seconds with `linear`")
        falls = all(
            a.after_seconds < b.after_seconds and a.intensity >= b.intensity
            for a, b in pairwise(self.steps)
        )
        if self.steps and not (falls and self.steps[-1].intensity == BASELINE):
            raise problem("Steps come in order of time, never rise, and end at intensity 1")
        return self


class Provenance(Exact):
    source: Source | None = Field(None, description="`declared`; from an agent, `inferred`.")
    confidence: Share | None = Field(None, description="1. If inferred: required, and below 1.")
    declared_at: Time | None = None


class ReportedSignal(Provenance):
    value: str = Field(description="`category` is read as `value`.")
    intensity: Intensity | None = None
    extended: str | None = Field(None, max_length=MAX_EXTENDED, description="A sub-signal.")

    @model_validator(mode="before")
    @classmethod
    def read_other_forms(cls, given: Any) -> Any:
        if isinstance(given, str):  # As VCP's prose writes it: `overloaded:4`.
            value, colon, rest = given.partition(":")
            intensity = int(rest) if rest in list(digits) else rest
            return {"value": value, "intensity": intensity if colon else None}
        if isinstance(given, dict) and "value" not in given:
            return {"value" if key == "category" else key: it for key, it in given.items()}
        return given

    def fading(self, name: str) -> Decay:
        return Decay(PERSONAL[name].half_life)


class OwnSignal(ReportedSignal):
    pinned: bool = False
    decay: DecayBody | None = None

    def fading(self, name: str) -> Decay:
        decay = self.decay or DecayBody()
        return Decay(
            decay.half_life_seconds or PERSONAL[name].half_life,
            decay.curve,
            decay.full_decay_seconds,
            tuple((step.after_seconds, step.intensity) for step in decay.steps),
            self.pinned,
        )


class Signals(Provenance):
    """Provenance here holds for all that has none of its own."""

    wire: str | None = None
    situational: dict[SituationalName, Values | None] = {}
    personal: dict[PersonalName, Any] = {}

    @field_validator("situational", "personal", mode="before")
    @classmethod
    def read_null_as_absent(cls, given: Any) -> Any:
        return {} if given is None else given

    @model_validator(mode="after")
    def take_one_form(self) -> Self:
        forms = (
            self.wire,
            getattr(self, "preset", None),
            self.situational or self.personal or None,
        )
        if sum(form is not None for form in forms) > 1:
            raise problem("Send a wire string, a preset or dimensions, but not two of them")
        return self

    def update(self, now: datetime, reported_by: str | None = None) -> Update:
        situational: dict[str, Any] = self.situational
        personal: dict[str, ReportedSignal | None] = self.personal
        if self.wire is not None:
            context = codec.decode(self.wire)
            situational = context.situational
            personal = {
                name: ReportedSignal(value=it.value, intensity=it.stated, extended=it.extended)
                for name, it in context.personal.items()
            }
        update = Update(streams=getattr(self, "streams", False))
        for name, given in personal.items():
            update.signals[name] = self._signal(name, given, now, reported_by) if given else None
        for name, given_values in situational.items():
            values = situational_values(name, given_values or [], ["situational", name])
            update.situation[name] = [
                self._circumstance(name, value, self._origin(self, now, reported_by))
                for value in values
            ]
        parts = [*update.signals.values(), *(it[0] for it in update.situation.values() if it)]
        sender = Origin(now, self.source or "declared", reported_by=reported_by)
        update.rank = max((it.origin.rank for it in parts if it), default=sender.rank)
        return update

    def _signal(self, name: str, given: ReportedSignal, now: datetime, by: str | None) -> Signal:
        if given.value not in PERSONAL[name].weights:
            raise Invalid(f"{personal_choices(name)}.", path=["personal", name, "value"])
        return Signal(
            given.value,
            given.intensity or DEFAULT_INTENSITY,
            self._origin(given, now, by, "personal", name),
            given.fading(name),
            single_line(given.extended or ""),
        )

    def _circumstance(self, name: str, value: str, origin: Origin) -> Circumstance:
        seconds = getattr(self, "situation_seconds", None) or SITUATIONAL[name].hours * 3600
        expires_at = origin.declared_at + timedelta(seconds=seconds)
        return Circumstance(
            name, value, origin, None if (name, value) in EMERGENCIES else expires_at
        )

    def _origin(self, own: Provenance, now: datetime, by: str | None, *path: str) -> Origin:
        source = own.source or self.source or ("inferred" if by else "declared")
        confidence = next((it for it in (own.confidence, self.confidence) if it is not None), 1)
        if source in INFERRED and confidence == 1:
            raise Invalid(
                "What is inferred must carry a confidence below 1.", path=[*path, "confidence"]
            )
        declared_at = own.declared_at or self.declared_at or now
        refuse_future(declared_at, now, *path, "declared_at")
        return Origin(declared_at, source, confidence, by)


ENGAGED = "The person is active, so their cognitive state starts to fade anew."


class Report(Signals):
    personal: dict[PersonalName, ReportedSignal] = {}
    engaged: bool = Field(False, description=ENGAGED)


class Declaration(Signals):
    personal: dict[PersonalName, OwnSignal | None] = {}
    situation_seconds: Seconds | None = Field(None, description="How long the situation lasts.")
    streams: bool = Field(False, description="The sender repeats itself within 30 seconds.")


class StateChange(Declaration):
    preset: str | None = Field(None, description=f"One of your own, or {', '.join(EVERYDAY)}.")
    pinned: dict[PersonalName, bool] = {}
    engaged: bool = Field(False, description=ENGAGED)


class SettingsChange(Exact):
    keep_history: bool = Field(False, description="Turning it off erases the history.")
    infer_body_signals: bool = False
    chosen_profile_id: Id | None = Field(None, description="Null leaves it to the profiles' rules.")
    presets: dict[Label, str | None] = Field(
        {}, max_length=2 * MAX_PRESETS, description="Wire strings by name. Null removes one."
    )

    def merged_presets(self, stored: dict[str, str]) -> dict[str, str]:
        presets = {name: it for name, it in (stored | self.presets).items() if it is not None}
        if len(presets) > MAX_PRESETS:
            raise Invalid(f"A person has at most {MAX_PRESETS} presets.", path=["presets"])
        if not all(codec.decode(text) for text in presets.values()):
            raise Invalid("A preset needs at least one signal or situation.", path=["presets"])
        return presets


class WireBody(Exact):
    value: str
