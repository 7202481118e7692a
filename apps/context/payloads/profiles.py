"""A profile as VCP JSON. What is downloaded can be posted again, here or to another instance."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from apps.context.payloads import Exact, Label, Line, Share, Values, one_of, problem
from apps.context.payloads.state import SituationalName
from apps.context.protocol.dimensions import situational_values
from apps.context.protocol.flags import FLAGS
from apps.context.protocol.profiles import Rule
from apps.core.payloads import Time
from apps.core.text import timestamp

MAX_KEYS = 100
MAX_NOTE = 20_000


def _date(text: str) -> str:
    with suppress(ValueError):
        # The editor's date field shows no other form, such as a week's number.
        if text.startswith(datetime.fromisoformat(text).date().isoformat()):
            return text
    raise problem("Input should be an ISO 8601 date or time, such as 2026-07-01")


def _midnight(given: Any) -> Any:
    """VCP's examples give dates alone."""
    return f"{given}T00:00:00Z" if isinstance(given, str) and len(given) == 10 else given


def _field_name(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_]{0,59}", name):
        raise problem("A name starts with a letter, and has up to 60 of a to z, 0 to 9 and _")
    return name


def _flat(value: Any) -> Any:
    """A nested value could smuggle anything out under one consented name."""
    if any(isinstance(it, (dict, list)) for it in (value if isinstance(value, list) else [value])):
        raise problem("Input should be text, a number, true, false, or a list of those")
    return value


def _rule(rule: Rule) -> Rule:
    if not rule or not all(rule.values()):
        raise problem("A rule names at least one dimension, each with at least one value")
    return {name: situational_values(name, it, ["active_when", name]) for name, it in rule.items()}


def _short_keys(private: dict[str, Any]) -> dict[str, Any]:
    """Checked as a whole, so that no error holds a private key in its path."""
    if not all(0 < len(key.strip()) <= 100 for key in private):
        raise problem("Each key has 1 to 100 characters")
    return private


Date = Annotated[str, Field(max_length=40), AfterValidator(_date)]
Confirmed = Annotated[Time, BeforeValidator(_midnight), PlainSerializer(timestamp)]
FieldName = Annotated[str, AfterValidator(_field_name)]
FreeFields = Annotated[dict[FieldName, Annotated[Any, AfterValidator(_flat)]], Field(max_length=30)]
Flags = dict[Annotated[str, one_of(FLAGS)], bool]
Persona = Literal["nanny", "sentinel", "godparent", "ambassador", "muse", "mediator", "custom"]


class ConstitutionReference(Exact):
    id: Line | None = None
    version: Label | None = None
    persona: Persona | None = None
    adherence: int | None = Field(None, ge=0, le=5)
    scopes: list[Label] | None = Field(None, max_length=20)


class PublicProfile(Exact):
    display_name: Line | None = None
    goal: Line | None = None
    role: Line | None = None
    team: Line | None = None
    career_goal: Line | None = None
    experience: Literal["beginner", "intermediate", "advanced", "expert"] | None = None
    learning_style: Literal["visual", "auditory", "hands_on", "reading", "mixed"] | None = None
    pace: Literal["intensive", "steady", "relaxed"] | None = None
    motivation: (
        Literal["career", "stress_relief", "social", "achievement", "curiosity", "personal_use"]
        | None
    ) = None


class PortablePreferences(Exact):
    noise_mode: Literal["normal", "quiet_preferred", "silent_required"] | None = None
    session_length: Literal["15_minutes", "30_minutes", "60_minutes", "flexible"] | None = None
    budget_range: Literal["unlimited", "high", "medium", "low", "free_only"] | None = None
    pressure_tolerance: Literal["high", "medium", "low"] | None = None
    feedback_style: Literal["direct", "encouraging", "detailed", "minimal"] | None = None


class PreferenceModel(Exact):
    overall_confidence: Share
    preference_source: Literal["explicit", "inferred", "default", "stale"]
    last_confirmed: Confirmed | None = None
    exploratory_appetite: Share | None = None
    domain_specificity: Line | None = None


class ProgressEntry(Exact):
    date: Date
    text: str = Field(min_length=1, max_length=2000)


class SharingSetting(Exact):
    share: list[Line] = Field([], max_length=200)
    hide: list[Line] = Field([], max_length=200)


class ProfileDocument(Exact):
    name: Label = "My profile"
    vcp_version: Literal["1.0"] = "1.0"
    profile_id: Line | None = None
    created: Date | None = None
    updated: Date | None = Field(None, description="Set by the server at each change.")
    constitution: ConstitutionReference = Field(default_factory=lambda: ConstitutionReference())
    public_profile: PublicProfile = Field(default_factory=PublicProfile)
    portable_preferences: PortablePreferences = Field(default_factory=PortablePreferences)
    constraints: Flags = Field({}, description="True if declared, or raised by private context.")
    constraint_overrides: Flags = Field({}, description="These hold whatever is private.")
    private_context: Annotated[
        dict[str, Any], Field(max_length=MAX_KEYS), AfterValidator(_short_keys)
    ] = {}
    current_skills: FreeFields = {}
    availability: FreeFields = {}
    shared_with_manager: FreeFields = {}
    sharing_settings: dict[Label, SharingSetting] = Field({}, max_length=MAX_KEYS)
    progress: list[ProgressEntry] = Field([], max_length=200)
    notes: dict[Label, Annotated[str, Field(max_length=MAX_NOTE)]] = Field({}, max_length=50)
    preference_model: PreferenceModel | None = None
    active_when: list[Annotated[dict[SituationalName, Values], AfterValidator(_rule)]] = Field(
        [], max_length=20, description='Any one selects the profile: [{"space": ["office"]}].'
    )

    @classmethod
    def blank(cls) -> dict[str, Any]:
        return cls().model_dump(mode="json", exclude_none=True)

    def sections(self) -> dict[str, Any]:
        """Those that were given."""
        return self.model_dump(mode="json", exclude_none=True, include=self.model_fields_set)
