"""Which profile is active, which of its fields may be shared, and when it is stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from apps.context.protocol.dimensions import Context

STALE_AFTER = timedelta(days=90)
CONSENT_SECTIONS = ("portable_preferences", "current_skills", "availability", "shared_with_manager")

Rule = dict[str, list[str]]  # It matches when each dimension has one of its values.


@dataclass(frozen=True)
class Summary:
    """What live state needs to know of a profile."""

    id: str
    name: str
    rules: list[Rule]
    flags: frozenset[str]
    persona: str | None
    constitution: dict[str, Any] = field(default_factory=dict)


def active(profiles: Sequence[Summary], chosen_id: str | None, context: Context) -> Summary | None:
    """The chosen one, else the one with the most exact rule that matches, else one without rules.

    `profiles` are oldest first, and the oldest wins a tie.
    """
    pairs = context.pairs

    def claim(profile: Summary) -> tuple[bool, int, bool]:
        matching = [
            len(rule)
            for rule in profile.rules
            if all(any((name, it) in pairs for it in values) for name, values in rule.items())
        ]
        return profile.id == chosen_id, max(matching, default=0), not profile.rules

    return max(profiles, key=claim, default=None)


def aged(meta: Mapping[str, Any], now: datetime) -> dict[str, Any]:
    """Preference Model Meta as of now."""
    is_old = now - datetime.fromisoformat(meta["last_confirmed"]) > STALE_AFTER
    return {**meta, "preference_source": "stale"} if is_old else dict(meta)


def consent_fields(document: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that leave only by consent, by the names under which it is given."""
    fields = {name: it for section in CONSENT_SECTIONS for name, it in document[section].items()}
    if document["progress"]:
        fields["progress"] = document["progress"]
    return fields | {f"notes.{name}": text for name, text in document["notes"].items()}
