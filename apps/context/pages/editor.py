"""A profile as the editor's form, and back. What the person did not touch comes back unchanged."""

from contextlib import suppress
from itertools import groupby
from typing import Any, Literal, get_args, get_origin

from django.http import QueryDict

from apps.context.pages import words
from apps.context.payloads import Exact
from apps.context.payloads.profiles import (
    ConstitutionReference,
    PortablePreferences,
    ProfileDocument,
    PublicProfile,
)
from apps.context.protocol import flags
from apps.context.protocol.dimensions import RELATIONSHIP, SITUATIONAL
from apps.context.protocol.profiles import Rule
from apps.context.selectors import Document
from apps.core import jsontext
from apps.core.errors import Invalid
from apps.core.text import single_line

FIXED: dict[str, type[Exact]] = {
    "public_profile": PublicProfile,
    "portable_preferences": PortablePreferences,
    "constitution": ConstitutionReference,
}
FREE = {
    "current_skills": ("Skills", "skills_acquired current_focus struggle_areas"),
    "availability": ("Availability", "best_times avoid_times"),
    "shared_with_manager": ("Work", "workload_level budget_remaining_eur"),
}
META = ("overall_confidence", "exploratory_appetite", "domain_specificity")
NUMBERS: dict[str, dict[float, str]] = {
    "adherence": {n: f"{n}{' (standard)' * (n == 3)}" for n in range(6)},
    "overall_confidence": {1: "Certain", 0.8: "Fairly sure", 0.5: "Unsure", 0.2: "A guess"},
    "exploratory_appetite": {0: "Stick to the usual", 0.5: "Now and then", 1: "Surprise me"},
}
LABELS = {
    "id": "Constitution",
    "scopes": "Scopes, with commas",
    "overall_confidence": "How sure are you?",
    "exploratory_appetite": "Try new things?",
    "domain_specificity": "They apply to",
}
NEXT_RULE = "or"


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def text_of(value: Any) -> str:
    if _is_words(value):
        value = ", ".join(value)
    return single_line(value if isinstance(value, str) else jsontext.dumps(value).decode())


def _rows(section: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, text_of(value)) for name, value in section.items()]


def shown(document: Document) -> dict[str, Any]:
    meta, private = document["preference_model"], document["private_context"]
    return {
        "document": document,
        "fields": {
            section: [
                _field(section, name, document[section].get(name), _literals(field.annotation))
                for name, field in model.model_fields.items()
            ]
            for section, model in FIXED.items()
        },
        "meta": [_field("preference_model", name, meta.get(name), []) for name in META],
        "free": [
            (section, title, _rows(document[section]), hints.split())
            for section, (title, hints) in FREE.items()
        ],
        "private": _rows(private),
        "private_hints": sorted(flags.PRIVATE_NAMES),
        "notes": list(document["notes"].items()),
        **preview(private, document["constraint_overrides"]),
        "rules": [
            [(f"{name}={it}", _condition(name, it)) for name in rule for it in rule[name]]
            for rule in document["active_when"]
        ],
        "conditions": [
            (words(name), [(f"{name}={value}", _condition(name, value)) for value in it.emoji])
            for name, it in SITUATIONAL.items()
            if name != RELATIONSHIP
        ],
    }


def preview(private: dict[str, Any], overrides: dict[str, bool]) -> dict[str, Any]:
    raised, reasons = flags.effective(private, overrides), flags.reasons(private)
    rows = [
        {
            "name": flag,
            "title": words(flag),
            "raised": raised[flag],
            "reasons": keys,
            "override": {True: "yes", False: "no", None: ""}[overrides.get(flag)],
        }
        for flag, keys in reasons.items()
    ]
    idle = [key for key in private if not any(key in keys for keys in reasons.values())]
    return {"flags": rows, "idle": idle}


def _condition(name: str, value: str) -> str:
    return f"{words(name)}: {value.replace('_', ' ')}"


def _literals(annotation: Any) -> list[str]:
    return [
        it for part in get_args(annotation) if get_origin(part) is Literal for it in get_args(part)
    ]


def _field(section: str, name: str, value: Any, literals: list[str]) -> dict[str, Any]:
    options = {it: words(it) for it in literals}
    if name in NUMBERS:
        own = {} if value is None or value in NUMBERS[name] else {value: str(value)}
        options = {str(float(n)): label for n, label in (NUMBERS[name] | own).items()}
        value = None if value is None else str(float(value))
    return {
        "name": f"{section}.{name}",
        "label": LABELS.get(name, words(name)),
        "value": "" if value is None else text_of(value),
        "options": list(options.items()),
        "required": name == "overall_confidence",
    }


def read(form: QueryDict, stored: Document) -> ProfileDocument:
    meta = {name: it for name, it in stored["preference_model"].items() if name not in META}
    dates = {(it["date"][:10], _lines(it["text"])): it for it in stored["progress"]}
    progress = zip(form.getlist("progress.name"), form.getlist("progress.value"), strict=False)
    return ProfileDocument.read(
        {
            "name": form.get("name", ""),
            **{it: _read_fixed(form, it, [*FIXED[it].model_fields], stored[it]) for it in FIXED},
            **{it: read_values(form, it, stored[it]) for it in (*FREE, "private_context")},
            "preference_model": meta | _read_fixed(form, "preference_model", [*META], {}),
            "constraint_overrides": read_overrides(form),
            "notes": {name: _lines(text) for name, text in _read_rows(form, "notes").items()},
            "progress": [
                dates.get((date, _lines(text)), {"date": date, "text": _lines(text)})
                for date, text in progress
                if text.strip()
            ],
            "active_when": _read_rules(form.getlist("rule")),
        }
    )


def read_overrides(form: QueryDict) -> dict[str, bool]:
    return {flag: form[flag] == "yes" for flag in flags.FLAGS if form.get(flag)}


def read_values(
    form: QueryDict, section: str, stored: dict[str, Any], *, draft: bool = False
) -> dict[str, Any]:
    rows = _read_rows(form, section, draft=draft)
    return {name: _value(text, stored.get(name, "")) for name, text in rows.items()}


def _value(text: str, stored: Any) -> Any:
    if text_of(stored) == text:
        return stored
    if _is_words(stored):
        return [item.strip() for item in text.split(",") if item.strip()]
    if not isinstance(stored, str):  # It was shown as JSON, so a number stays a number.
        with suppress(Invalid):
            return jsontext.loads(text, [])
    return text.strip()


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n")


def _read_rows(form: QueryDict, section: str, *, draft: bool = False) -> dict[str, str]:
    rows: dict[str, str] = {}
    names, texts = form.getlist(f"{section}.name"), form.getlist(f"{section}.value")
    for number, (typed, text) in enumerate(zip(names, texts, strict=False), 1):
        name = flags.field_name(typed) if section in FREE else single_line(typed)
        if name and name not in rows:
            rows[name] = text
        elif (name or text.strip()) and not draft:
            raise Invalid(f"Row {number} of {words(section).lower()} needs a name of its own.")
    return rows


def _read_fixed(form: QueryDict, section: str, names: list[str], stored: Document) -> Document:
    values: Document = {}
    for name in names:
        if not (text := form.get(f"{section}.{name}", "").strip()):
            continue
        if name not in NUMBERS:
            values[name] = _value(text, stored.get(name, [] if name == "scopes" else ""))
            continue
        try:
            values[name] = int(float(text)) if name == "adherence" else float(text)
        except (ValueError, OverflowError):
            raise Invalid(f"{words(name)} must be a number.") from None
    return values


def _read_rules(choices: list[str]) -> list[Rule]:
    rules = []
    for is_divider, conditions in groupby(filter(None, choices), NEXT_RULE.__eq__):
        if not is_divider:
            rule: Rule = {}
            for name, _, value in (condition.partition("=") for condition in conditions):
                rule.setdefault(name, []).append(value)
            rules.append(rule)
    return rules
