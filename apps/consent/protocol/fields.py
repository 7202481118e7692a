"""The names by which consent is given."""

from collections.abc import Iterable
from typing import Any

from apps.context.protocol import flags
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL

NAME = r"^([A-Za-z][A-Za-z0-9_.-]{0,63}|notes\.[^\x00-\x1f]{1,60})$"
MOST = 200  # In one consent or request.

PUBLIC_TEXT = ("display_name", "goal", "role", "team", "career_goal")
PUBLIC_CHOICES = ("experience", "learning_style", "pace", "motivation")
PUBLIC = (*PUBLIC_TEXT, *PUBLIC_CHOICES)
PREFERENCES = (
    "noise_mode",
    "session_length",
    "budget_range",
    "pressure_tolerance",
    "feedback_style",
)
PRIVATE = "private_context"
ACTIVITY = "session_data"
PROGRESS = "progress"
META = "preference_model"
NOTE = "notes."
STATE = tuple(f"state.{name}" for name in (*PERSONAL, *SITUATIONAL))
GUIDANCE = ("protection_level", "style")
LIVE = (*GUIDANCE, *STATE)
# Any other name is free: the person's own word for something.
FIXED = frozenset((*PUBLIC, *PREFERENCES, *flags.FLAGS, *LIVE, ACTIVITY, PROGRESS))

LABELS = {
    ACTIVITY: "Activity",
    "health_considerations": "Health considerations (yes or no)",
    "style": "Preferred style",
}


def is_private(name: str) -> bool:
    """By the name alone. Looking at the person's own keys would tell which they have."""
    plain = flags.field_name(name)
    return plain.partition(".")[0] == PRIVATE or plain in flags.PRIVATE_NAMES - set(flags.FLAGS)


def comes_with_connection(name: str) -> bool:
    return name in PUBLIC or (name in flags.FLAGS and name != flags.BY_CONSENT)


def sections(name: str) -> tuple[str, ...]:
    """Wider names, by which a policy or the person may mean this field too."""
    if name in PUBLIC:
        return ("public_profile",)
    if name in flags.FLAGS:
        return ("constraints",)
    if name in PREFERENCES:
        return ("portable_preferences", "preferences")
    if name in STATE:
        dimension = name.removeprefix("state.")
        if dimension in PERSONAL:
            return ("state", "personal_state", dimension)
        return ("state", "situation")
    return ("notes",) if name.startswith(NOTE) else ()


def label(name: str) -> str:
    if name.startswith(NOTE):
        return f"Note: {name.removeprefix(NOTE)}"
    if name in STATE:
        return f"Right now: {name.removeprefix('state.').replace('_', ' ')}"
    return LABELS.get(name) or name.replace("_", " ").capitalize()


def distinct(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def purpose_key(purpose: str) -> str:
    return " ".join(purpose.replace("\x00", "\ufffd").casefold().split())


def as_text(value: Any) -> str:
    """A field's value, for a person to read."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ("\n" if any(isinstance(it, dict) for it in value) else ", ").join(
            map(as_text, value)
        )
    if isinstance(value, dict):
        if value.keys() == {"date", "text"}:
            return f"{value['date'][:10]}: {value['text']}"
        if value.keys() >= {"value", "intensity"}:
            return f"{value['value']} ({value['intensity']} of 5)"
        return ", ".join(f"{name}: {as_text(it)}" for name, it in value.items())
    return "" if value is None else str(value)
