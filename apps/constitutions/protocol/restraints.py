"""What holds one agent back beyond its constitution: a suspension, and propagated constraints.

Constraints are kept as a list in which each binds on its own. So adding one can only tighten.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from apps.constitutions.protocol.pdp import Reason, Request
from apps.core.folding import fold, fold_text, matches
from apps.core.jsontext import map_strings

BYTES_PER_TOKEN = 4
WORDS = {
    "allowed_actions": "May only do: {}",
    "blocked_actions": "May not do: {}",
    "approval_required": "Must ask the person before: {}",
    "blocked_vendors": "May not buy from: {}",
    "blocked_categories": "May not buy in the category: {}",
    "topic_block": "May not touch the topic: {}",
    "max_amount": "May spend at most {} at a time",
    "token_limit": "May write at most {} tokens at a time",
}
SUSPENSIONS = {
    "critical": "The agent is paused after its critical escalation.",
    "emergency": "The agent is suspended after the emergency that it reported.",
    "person": "The person has suspended the agent.",
}

_BETWEEN_WORDS = re.compile(r"[\W_]+")


class Constraint(NamedTuple):
    type: str
    value: Any  # Of a type that lists what is forbidden, one entry.

    @property
    def is_enforced(self) -> bool:
        return self.type in WORDS

    @property
    def words(self) -> str:
        value = self.value
        if self.type == "max_amount":
            value = f"{value['amount']} {value['currency']}"
        elif self.type == "allowed_actions":
            value = ", ".join(value) or "nothing"
        if self.is_enforced:
            return WORDS[self.type].format(value)
        return f"Is asked to keep to {self.type} = {value}, which Retinue cannot check"

    def implies(self, other: "Constraint") -> bool:
        """Whatever `other` forbids, this forbids too. In doubt, it does not."""
        mine, theirs = self.value, other.value
        if self.type != other.type:
            return False
        if self.type == "max_amount":
            is_lower = Decimal(mine["amount"]) <= Decimal(theirs["amount"])
            return is_lower and mine["currency"] == theirs["currency"]
        if self.type == "token_limit":
            return bool(mine <= theirs)
        if self.type == "allowed_actions":
            return all(matches(theirs, it) for it in mine)
        return bool(fold(mine) == fold(theirs) if self.is_enforced else mine == theirs)


class Restraint(NamedTuple):
    suspension: str = ""
    constraints: Sequence[Constraint] = ()

    def plain(self) -> dict[str, Any]:
        held = [{**it._asdict(), "enforced": it.is_enforced} for it in self.constraints]
        return {"suspension": self.suspension or None, "constraints": held}

    def reasons(self, request: Request) -> Iterator[Reason]:
        if self.suspension:
            yield Reason(
                "block", "suspended", f"{SUSPENSIONS[self.suspension]} Wait to be resumed."
            )
        has_topics = any(it.type == "topic_block" for it in self.constraints)
        text = _text_of(request) if has_topics else ""
        for it in self.constraints:
            if _is_broken(it, request, text):
                effect = "escalate" if it.type == "approval_required" else "block"
                message = f"Its parent agent has constrained it. {it.words}."
                yield Reason(effect, "constraint", message, it.type)


def tightened(held: Sequence[Constraint], given: Sequence[Constraint]) -> list[Constraint]:
    """Both together, without any that another makes needless."""
    kept = list(held)
    for new in given:
        if not any(it.implies(new) for it in kept):
            kept = [*(it for it in kept if not new.implies(it)), new]
    return kept


def lost_by_override(
    held: Sequence[Constraint], given: Sequence[Constraint], types: set[str]
) -> list[Constraint]:
    """What would stop holding if `given` replaced all of those types."""
    return [it for it in held if it.type in types and not any(new.implies(it) for new in given)]


def _is_broken(constraint: Constraint, request: Request, text: str) -> bool:
    value, arguments = constraint.value, request.arguments
    match constraint.type:
        case "allowed_actions":
            return not matches(value, request.action)
        case "blocked_actions" | "approval_required":
            return matches([value], request.action)
        case "blocked_vendors":
            return "vendor" in arguments and _names(value, arguments["vendor"])
        case "blocked_categories":
            # A purchase does not get round it by naming no category.
            is_about_one = "vendor" in arguments or "category" in arguments
            return is_about_one and _names(value, arguments.get("category"))
        case "topic_block":
            topic = _words(value)
            # Some scripts put no spaces between words.
            return f" {topic} " in text if topic.isascii() else topic in text
        case "max_amount":
            amounts = [arguments[it] for it in ("amount", "total_value") if it in arguments]
            currency = str(arguments.get("currency", value["currency"])).upper()
            is_within = all(_is_at_most(it, value["amount"]) for it in amounts)
            return bool(amounts) and not (is_within and currency == value["currency"])
        case "token_limit":
            return bool(len((request.content or "").encode()) > value * BYTES_PER_TOKEN)
    return False


def _names(pattern: str, given: Any) -> bool:
    """What is no name cannot be told from the forbidden one."""
    is_name = isinstance(given, str) and 0 < len(given) <= 500
    return not (is_name and fold(given)) or matches([pattern], given)


def _is_at_most(given: Any, limit: str) -> bool:
    with suppress(InvalidOperation):
        return Decimal(str(given)) <= Decimal(limit)
    return False


def _words(text: str) -> str:
    return _BETWEEN_WORDS.sub(" ", fold_text(text)).strip()


def _text_of(request: Request) -> str:
    texts = [request.action, request.content or ""]
    for value in request.arguments.values():
        map_strings(value, lambda it: texts.append(it) or it)  # type: ignore[func-returns-value]
    return f" {_words(' '.join(texts))} "
