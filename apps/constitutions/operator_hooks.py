"""Runs the hooks of `PCP_HOOKS_FILE`. They see the situation, and never personal state."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.constitutions.protocol import runtime
from apps.constitutions.protocol.selection import Active, Situation
from apps.context.protocol.dimensions import situation_of
from apps.tenants.scope import scoped_organisation


@cache
def chains(path: str) -> dict[str, list[runtime.Entry]]:
    return runtime.read(Path(path).read_text()) if path else {}


def fire(kind: runtime.Kind, **facts: Mapping[str, Any]) -> dict[str, Any] | None:
    """Raises `Aborted`. Gives `None` when the operator has no hook of this kind."""
    chain = chains(settings.HOOKS_FILE).get(kind)
    session = {"organisation_id": scoped_organisation()} if chain else {}
    return runtime.run(chain, session=session, **facts) if chain else None


def after_selection(active: Active, situation: Situation) -> Active:
    if not chains(settings.HOOKS_FILE) or active.code is None:
        return active
    code = active.code
    facts: dict[str, Any] = {
        "context": situation_of(sorted(situation)),
        "constitution": {"persona": code.persona, "adherence": code.adherence},
    }
    if conflicts := active.composed.conflicts:
        event = {
            "conflicting_rules": [it.message for it in conflicts],
            "composition_strategy": "layered",
            "conflict_severity": "error" if any(it.is_fatal for it in conflicts) else "warning",
        }
        fire("on_conflict", event=event, **facts)
    selected = {
        "candidates": active.labels,
        "selection_rationale": "bound, or activated by the situation",
        "selection_algorithm": "layered",
        "scores": {it.label: it.code.adherence for it in active.composed.documents},
    }
    left = fire("post_select", event=selected, **facts)
    if left is None:
        return active
    changed = facts["constitution"] | left["constitution"]
    return active.tightened(
        code._replace(persona=changed["persona"], adherence=changed["adherence"])
    )


def on_violation(output: str | None, violated: list[str], severity: str) -> None:
    event = {"output": output, "violated_rules": violated, "severity": severity}
    fire("on_violation", event={**event, "violation_evidence": [], "retry_count": 0})
