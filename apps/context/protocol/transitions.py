"""How much a change of context matters: the highest rating of VCP's three sets of rules."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from apps.context.protocol.dimensions import (
    BODY,
    CHILDREN,
    DEFAULT_INTENSITY,
    EMERGENCIES,
    PERSONAL,
    Context,
)

Severity = Literal["none", "minor", "major", "emergency"]
Cause = Literal["person", "agent", "decay"]

_ALARMS = EMERGENCIES | {("constraints", "enforcement")}
_WEIGHTY = {"occasion", "agency", "constraints", "flags", "persona"}


class Moment(NamedTuple):
    context: Context
    flags: frozenset[str] = frozenset()  # Those that the active profile raises.
    persona: str | None = None


@dataclass(frozen=True)
class Transition:
    severity: Severity
    changed: list[str]
    affects_safety: bool
    cause: Cause
    at: datetime


def intensity_moved(name: str, before: Context, after: Context) -> int:
    old, new = (
        it.personal[name].intensity if name in it.personal else DEFAULT_INTENSITY
        for it in (before, after)
    )
    return abs(new - old)


def detect(before: Moment, after: Moment, cause: Cause, at: datetime) -> Transition:
    old, new = before.context, after.context
    changed = old.differences(new)
    personal = [name for name in changed if name in PERSONAL]
    many = len(changed) >= 3
    if before.flags != after.flags:
        changed.append("flags")
    if before.persona != after.persona:
        changed.append("persona")
    # Time passing during an emergency does not raise the alarm again.
    alarm = cause != "decay" and bool(new.pairs & _ALARMS)
    children_moved = CHILDREN in old.pairs ^ new.pairs
    body = new.personal.get(BODY)
    pain, unwell = (body.intensity if body and body.value == it else 0 for it in ("pain", "unwell"))
    sharp = bool(old.personal) and any(
        intensity_moved(name, old, new) >= 3 or pain >= 4 or unwell == 5 for name in personal
    )
    severity: Severity = "minor" if changed else "none"
    if alarm:
        severity = "emergency"
    elif many or sharp or children_moved or _WEIGHTY.intersection(changed):
        severity = "major"
    affects_safety = (
        alarm
        or children_moved
        or bool({"flags", "constraints"}.intersection(changed))
        or (bool(changed) and max(pain, unwell) >= 4)
    )
    return Transition(severity, changed, affects_safety, cause, at)
