"""The constitution in force."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from apps.constitutions import policy
from apps.constitutions.protocol import pdp, prose
from apps.constitutions.protocol.documents import Rule
from apps.constitutions.protocol.expressions import Facts
from apps.constitutions.protocol.runtime import Aborted
from apps.constitutions.protocol.selection import Active
from apps.constitutions.protocol.verification import Unverified
from apps.constitutions.services.injection import injection_text
from apps.core.errors import Forbidden
from apps.core.text import single_line


class InForce(NamedTuple):
    active: Active
    rules: list[tuple[Rule, str]]  # Weightiest first, each with its constitution.
    set_aside: list[tuple[Rule, str]]  # In a bundle's text, but beaten in composition.
    injection: str
    problems: list[str]  # While there is one, every decision is `block`.


def in_force(
    subject: policy.Subject,
    setting: policy.Setting,
    now: datetime,
    known: Mapping[str, Any],
    form: str,
) -> InForce:
    """`known` is what the agent may see of the person, and all that triggers read."""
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


def lines(force: InForce) -> Iterator[str]:
    """What the bundles' own text cannot say."""
    if code := force.active.code:
        yield f"Persona: {prose.stance(code)}"
    for rule, _ in force.rules:
        if rule.triggers:
            yield f"Its condition holds, so follow: {single_line(rule.rule)}"
    for rule, label in force.set_aside:
        yield f"Overruled, in {label}: {single_line(rule.rule)}"
    for problem in force.problems:
        yield f"Take no action for the person, and tell them why: {problem}"
