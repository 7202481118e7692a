"""A disclosure as a page shows it: the same for the party, and for the person who views as it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from apps.consent.disclosure import Disclosure
from apps.consent.protocol import fields


class Row(NamedTuple):
    name: str
    label: str
    text: str


def rows(values: Mapping[str, Any]) -> list[Row]:
    return [Row(name, fields.label(name), shown(name, it)) for name, it in values.items()]


def shown(name: str, value: Any) -> str:
    text = fields.as_text(value)
    is_choice = name in (*fields.PUBLIC_CHOICES, *fields.PREFERENCES, *fields.STATE)
    return text.replace("_", " ").capitalize() if is_choice else text


def sections(disclosure: Disclosure) -> dict[str, Any]:
    live = {name: it for name, it in disclosure.values.items() if name in fields.LIVE}
    parts = {
        "Public profile": disclosure.public,
        "By consent": disclosure.preferences,
        "Constraints": disclosure.constraints,
        "Right now": live,
    }
    return {
        "parts": [(title, rows(values)) for title, values in parts.items() if values],
        "counts": [
            {**counts, "name": name, "label": fields.label(name), "bars": _bars(counts)}
            for name, counts in disclosure.aggregates.items()
        ],
        "meta": disclosure.preference_meta,
    }


def _bars(counts: Mapping[str, Any]) -> list[dict[str, Any]]:
    weeks = counts.get("weeks", [])
    return [{**week, "highest": max(1, *(it["count"] for it in weeks))} for week in weeks]
