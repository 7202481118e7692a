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

# By their singular: VCP's keys, and other words for the same.
_KEYS = {key.removesuffix("s"): key for key in (*FLAGS, *PRIVATE_NAMES)} | {
    "childcare": "childcare_hours",
    "child_care": "childcare_hours",
    "noise_sensitivity": "noise_sensitive",
    "neighbour_situation": "neighbor_situation",
    "health_issue": "health_conditions",
    "health_problem": "health_conditions",
    "medical_condition": "health_conditions",
    "medical_appointment": "health_appointments",
    "mobility_issue": "mobility_limited",
    "limited_mobility": "mobility_limited",
    "work_schedule": "schedule",
}

_IRREGULAR = "(?<!make)shift|rotating|(?<!fort)night|(?<!in)variable|irregular|(?<![a-z])on.?call"
_DENIED = rf"\b(?:no|not|never|without)(?: (?:any|n?or|work|(?:{_IRREGULAR})s?)\b)+"
# The whole value must say so: "no money" is something.
_NOTHING = re.compile(
    r"|0|false|n/?a|nil|not applicable|(?:no|none|nothing)"
    r"(?: (?:known|now|currently|at all|at the moment|issues|problems|conditions|concerns))*"
)


def field_name(key: str) -> str:
    """`Health condition`, as a person types it, is `health_condition`."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def reasons(private: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each flag, the keys that raise it."""
    holding = {key: _meaning(key) for key, it in private.items() if _holds(_meaning(key), it)}
    return {
        flag: [key for key, name in holding.items() if name in (flag, *keys)]
        for flag, keys in RAISED_BY.items()
    }


def effective(private: Mapping[str, Any], overrides: Mapping[str, bool]) -> dict[str, bool]:
    return {flag: overrides.get(flag, bool(keys)) for flag, keys in reasons(private).items()}


def _meaning(key: str) -> str:
    name = field_name(re.sub("(?<=[a-z])(?=[A-Z])", "_", key))
    return _KEYS.get(name.removesuffix("s"), name)


def _holds(name: str, value: Any) -> bool:
    if isinstance(value, list):
        return any(_holds("", item) for item in value)
    if not isinstance(value, str):
        return bool(value)
    text = " ".join(value.lower().replace("_", " ").split()).strip(" .!-")
    if name == "schedule":
        return bool(re.search(_IRREGULAR, re.sub(_DENIED, "", text)))
    return not (_NOTHING.fullmatch(text) or (name, text) == ("financial_stress", "low"))
