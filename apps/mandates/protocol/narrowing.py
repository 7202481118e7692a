"""A mandate under another may only narrow it.

Every ancestor judges each purchase anyway, so what a child leaves out is inherited. This refuses
what a child states and could never use.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from apps.core.errors import Invalid
from apps.mandates.protocol.clauses import Link, covers
from apps.mandates.protocol.names import matches
from apps.mandates.protocol.terms import LIMITS, Authority, Terms


def require_narrower(child: Terms, ancestors: Sequence[Link], changed: set[str]) -> None:
    """Only of the `changed` fields: an ancestor may have been narrowed since the rest was set."""
    for link in ancestors:
        for name in _wider(child, link.terms):
            if name in changed:
                raise Invalid(
                    f"{name}: It goes beyond the mandate {link.id}, which this one comes from.",
                    "Narrow it, or leave it out.",
                    path=[name],
                )


def require_depth(ancestors: Sequence[Link]) -> None:
    """Only hops from agent to agent count."""
    holders = [it for it in ancestors if it.agent_id]
    for hops, link in enumerate(reversed(holders), 1):
        if hops > link.terms.max_delegation_depth:
            raise Invalid(
                f"The mandate {link.id} may not be delegated any further.",
                "Ask the person for a mandate of its own.",
            )


def _wider(child: Terms, parent: Terms) -> Iterator[str]:
    if child.spending_currency != parent.spending_currency:
        yield "spending_currency"
    for name in (*LIMITS, "effective_until", "hold_seconds"):
        is_comparable = name != "per_period_limit" or _length(child) <= _length(parent)
        if is_comparable and _exceeds(getattr(child, name), getattr(parent, name)):
            yield name
    if _exceeds(parent.effective_from, child.effective_from):
        yield "effective_from"
    if not all(any(_within(it, own) for own in parent.authorities) for it in child.authorities):
        yield "authorities"


def _length(terms: Terms) -> int:
    days = {"day": 1, "week": 7, "month": 31, "year": 366}.get(terms.period)
    return days * 86_400 if days else terms.period_duration_seconds


def _exceeds(value: Any, bound: Any) -> bool:
    return value is not None and bound is not None and value > bound


def _within(child: Authority, parent: Authority) -> bool:
    caps = ("max_amount", "max_total_value", "max_duration_days")
    lists = [
        (child.permitted_vendors, parent.permitted_vendors),
        (child.permitted_categories, parent.permitted_categories),
        *((child.constraints.get(name), allowed) for name, allowed in parent.constraints.items()),
    ]
    return (
        covers(parent.action, child.action)
        and not any(_exceeds(getattr(child, it), getattr(parent, it)) for it in caps)
        and all(matches(allowed, it) for own, allowed in lists if allowed for it in own or ())
    )
