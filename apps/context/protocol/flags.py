"""Constraint flags: all that ever comes out of private context."""

import re
from collections.abc import Mapping
from typing import Any

# Each flag, and the private keys that raise it beside its own name.
RAISED_BY = {
    "time_limited": ("childcare_hours", "schedule_irregular"),
    "budget_limited": ("financial_constraint", "financial_stress"),
    "noise_restricted": ("noise_sensitive", "neighbor_situation"),
    "energy_variable": ("health_conditions", "health_condition", "schedule"),
    "schedule_irregular": ("childcare_hours", "schedule"),
    "mobility_limited": (),
    "health_considerations": ("health_conditions", "health_condition", "health_appointments"),
}
FLAGS = tuple(RAISED_BY)
BY_CONSENT = "health_considerations"  # The other flags go to any party that is connected.

# Names that are private wherever they are put.
PRIVATE_NAMES = frozenset(
    {
        *(key for keys in RAISED_BY.values() for key in keys),
        *("family_status", "dependents", "dependent_ages", "evening_available_after"),
        *("work_type", "work_situation", "housing", "housing_situation"),
    }
)

_IRREGULAR = re.compile("shift|rotating|night|variable|irregular|on.?call", re.IGNORECASE)
_NOTHING = {"", "none", "no", "false", "0"}


def field_name(key: str) -> str:
    """`Health condition`, as a person types it, is `health_condition`."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def reasons(private: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each flag, the keys that raise it."""
    holding = [key for key, value in private.items() if _holds(field_name(key), value)]
    return {
        flag: [key for key in holding if field_name(key) in (flag, *keys)]
        for flag, keys in RAISED_BY.items()
    }


def effective(private: Mapping[str, Any], overrides: Mapping[str, bool]) -> dict[str, bool]:
    return {flag: overrides.get(flag, bool(keys)) for flag, keys in reasons(private).items()}


def _holds(name: str, value: Any) -> bool:
    if isinstance(value, list):
        return any(_holds("", item) for item in value)
    if not isinstance(value, str):
        return bool(value)
    if name == "schedule":
        return bool(_IRREGULAR.search(value))
    return value.strip().lower() not in _NOTHING
