"""The constitution in force, and the manner in which to follow it."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from apps.constitutions import policy
from apps.constitutions.protocol import pdp, prose
from apps.constitutions.protocol.documents import Rule
from apps.constitutions.protocol.expressions import Facts
from apps.constitutions.protocol.runtime import Aborted
from apps.constitutions.protocol.selection import Active
from apps.constitutions.protocol.verification import Unverified
from apps.constitutions.services.injection import injection_text
from apps.context.protocol.protection import GUIDANCE, Protection
from apps.context.selectors import PersonContext
from apps.core.errors import Forbidden
from apps.core.text import single_line

STYLE_ADVICE: dict[tuple[str, object], str] = {
    ("tone_warmth", "warm"): "Be warm.",
    ("tone_warmth", "gentle"): "Be gentle.",
    ("format", "bullets"): "Use bullet points.",
    ("chunk_size", "small"): "Give a little at a time.",
    ("brevity", True): "Be brief.",
    ("step_by_step", True): "Go step by step.",
    ("validation_first", True): "Acknowledge the person before you advise.",
    ("simplify_language", True): "Use simple words.",
    ("examples_first", True): "Start with an example.",
}


class InForce(NamedTuple):
    active: Active
    rules: list[tuple[Rule, str]]  # Weightiest first, each with its constitution.
    set_aside: list[tuple[Rule, str]]  # In a bundle's text, but beaten in composition.
    injection: str
    problems: list[str]  # While there is one, every decision is `block`.


def in_force(
    subject: policy.Subject, person: PersonContext, known: Mapping[str, Any], form: str
) -> InForce:
    """`known` is what the agent may see of the person, and all that triggers read."""
    setting, now = policy.setting_of(person), person.now
    try:
        active = policy.active_for(subject, setting, now)
        both = [active]
        if setting.with_hearsay != setting.firm:  # Hearsay adds rules, and takes none away.
            both.append(policy.active_for(subject, setting, now, hearsay=False))
        injection = injection_text(active, form) if active.edition_ids else ""
    except (Aborted, Unverified) as reason:
        raise Forbidden(
            f"The constitution is withheld. {reason}",
            "Do not act for the person. Tell them, or the operator.",
            code="CONSTITUTION_WITHHELD",
        ) from None
    facts = Facts(known)
    rules = {(it.id, of): (it, of) for each in both for it, of in each.rules(facts)}
    held = {(it.id, of) for each in both for it, of in each.composed.rules}
    texts = {it.rule for each in both for it, _ in each.composed.rules}
    written = ((it, each.label) for each in active.composed.documents for it in each.rules)
    minimum = policy.policy_of(subject).minimum_adherence
    return InForce(
        active,
        sorted(rules.values(), key=lambda pair: -pair[0].weight),
        [(it, of) for it, of in written if (it.id, of) not in held and it.rule not in texts],
        injection,
        list(dict.fromkeys(it.message for each in both for it in pdp.unfit(each, minimum))),
    )


def style_for(active: Active, person: PersonContext, agent_id: str | None) -> dict[str, Any]:
    """Apart, or a hook on two dimensions would let an agent supply one to test for the other."""
    own = active.style(person.state.context(hearsay=False))
    return active.style(person.state.reported_by(agent_id)) | own


def opening(force: InForce, level: Protection, style: Mapping[str, Any]) -> str:
    """The part of the prompt that no budget trims."""
    return "\n".join([force.injection, "", "# Now", *_lines(force, level, style)]).lstrip()


def _lines(force: InForce, level: Protection, style: Mapping[str, Any]) -> Iterator[str]:
    if code := force.active.code:
        yield f"Persona: {prose.stance(code)}"
    for rule, _ in force.rules:
        if rule.triggers:
            yield f"Its condition holds, so follow: {single_line(rule.rule)}"
    for rule, label in force.set_aside:
        yield f"Overruled, in {label}: {single_line(rule.rule)}"
    for problem in force.problems:
        yield f"Take no action for the person, and tell them why: {problem}"
    yield f"Protection level: {level}. {GUIDANCE[level].advice}"
    if advice := [STYLE_ADVICE[it] for it in style.items() if it in STYLE_ADVICE]:
        yield f"Style, which changes no rule: {' '.join(advice)}"
