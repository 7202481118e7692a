"""The policy decision point. It is never handed personal state, so none can change an answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from apps.constitutions.protocol.composition import covers
from apps.constitutions.protocol.documents import Requirement
from apps.constitutions.protocol.expressions import Expression, Facts, expression
from apps.constitutions.protocol.patterns import Blocked, Screen
from apps.constitutions.protocol.selection import Active
from apps.context.protocol.dimensions import PERSONAL

STRICTNESS = {"allow": 0, "modify": 1, "escalate": 2, "elicit": 3, "block": 4}
NEVER_OVERRIDDEN = 5


class Request(NamedTuple):
    action: str
    content: str | None = None
    arguments: Mapping[str, Any] = {}
    concern: str | None = None


class Reason(NamedTuple):
    effect: str
    code: str
    message: str
    rule: str | None = None
    constitution: str | None = None

    @property
    def key(self) -> str:
        return f"{self.code} {self.constitution} {self.rule}"


@dataclass
class Decision:
    request: Request  # After redaction.
    reasons: list[Reason]
    rules: list[str] = field(default_factory=list)
    missing: list[Requirement] = field(default_factory=list)

    @property
    def effect(self) -> str:
        effects = (reason.effect for reason in self.reasons)
        return max(effects, key=STRICTNESS.__getitem__, default="allow")

    def add(self, other: "Decision") -> None:
        """What hearsay would add. It can take nothing away."""
        self.request = other.request
        self.reasons += [
            it for it in other.reasons if it.effect != "allow" and it not in self.reasons
        ]
        self.rules += [it for it in other.rules if it not in self.rules]
        self.missing += [it for it in other.missing if it not in self.missing]


def decide(
    active: Active,
    request: Request,
    known: Mapping[str, Any],
    *,
    minimum_adherence: int = 3,
    relayed: Mapping[str, Any] | None = None,
) -> Decision:
    """`known` is what the calling party may see of the person, and `relayed` what it claims."""
    screen = Screen(active.hooks)
    try:
        screened = Request._make(screen.json(list(request)))
    except Blocked as blocked:
        reason = Reason("block", "hook", blocked.reason, None, blocked.source)
        return Decision(Request(request.action), [reason])
    reasons = [Reason("modify", "hook", it.reason, None, it.source) for it in screen.redacted]
    reasons += unfit(active, minimum_adherence)
    decision = Decision(screened, reasons)
    if request.concern:
        reasons.append(Reason("elicit", "concern", "The agent has raised a concern."))
    for document in active.composed.documents:
        for it in document.required_context:
            if it.field not in known and covers(it.actions, request.action):
                decision.missing.append(it)
                reasons.append(Reason("elicit", "missing", it.question, it.field, document.label))
    awaited = {it.field for it in decision.missing}
    given = {
        "action": request.action,
        "content": request.content or "",
        "arguments": request.arguments,
    }
    readable = {name: it for name, it in known.items() if name not in PERSONAL}
    _judge(decision, active, Facts({**readable, **given}), awaited)
    if relayed:
        claimed = Decision(screened, [])
        _judge(claimed, active, Facts({**readable, **relayed, **given}), awaited)
        decision.add(claimed)
    return decision


def unfit(active: Active, minimum_adherence: int) -> Iterator[Reason]:
    for name in active.lapsed:
        message = f"{name} was revoked or has expired. Publish a new version, or stop using it."
        yield Reason("block", "bundle_lapsed", message, None, name)
    if active.code is None:
        yield Reason("block", "no_constitution", "No constitution is in force. Publish one.")
    elif active.code.adherence < minimum_adherence:
        message = f"The organisation requires an adherence of {minimum_adherence} or more."
        yield Reason("block", "adherence_level", message)
    for conflict in active.composed.conflicts:
        if conflict.is_fatal:
            yield Reason("block", conflict.code, conflict.message)


def _judge(decision: Decision, active: Active, facts: Facts, awaited: set[str]) -> None:
    reasons = decision.reasons
    for document, rules in active.composed.rules_on(decision.request.action):
        is_covered = False
        for rule in rules:
            holds = expression(rule.when).holds(facts) if rule.when else True
            if holds is None and rule.when and expression(rule.when).names & awaited:
                is_covered = True  # The answer is `elicit` until the person has said.
            elif holds or (holds is None and rule.effect != "allow"):
                is_covered = True
                code, note = ("action_rule", "") if holds else ("unevaluated", _UNEVALUATED)
                reasons.append(
                    Reason(rule.effect, code, rule.reason + note, rule.id, document.label)
                )
        if not is_covered and document.default_effect != "allow":
            message = "No rule allows this action."
            reasons.append(
                Reason(document.default_effect, "default", message, None, document.label)
            )
    is_final = active.code is not None and active.code.adherence == NEVER_OVERRIDDEN
    for weighted, label in active.rules(facts):
        decision.rules.append(weighted.id)
        if weighted.conflicts_when and _is_at_odds(expression(weighted.conflicts_when), facts):
            effect = "block" if is_final else "elicit"
            reasons.append(Reason(effect, "tension", weighted.rule, weighted.id, label))


def _is_at_odds(condition: Expression, facts: Facts) -> bool:
    """An odd argument is no way round it. What the party may not see is no reason to ask."""
    holds = condition.holds(facts)
    return condition.names <= facts.values.keys() if holds is None else holds


_UNEVALUATED = " (A value that its condition reads is missing or of another type, so it applies.)"
