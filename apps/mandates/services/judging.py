"""What the mandates of a locked tree, and the organisation, say to a purchase."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from apps.core.sql import Database
from apps.mandates import storage
from apps.mandates.protocol import clauses, drift, money, windows
from apps.mandates.protocol.clauses import Clause, Link, Usage
from apps.mandates.protocol.terms import Purchase
from apps.mandates.services import consulting
from apps.mandates.trees import Tree


def judge(tree: Tree, usages: Sequence[Usage], purchase: Purchase) -> list[Clause]:
    found = []
    for link, usage in zip(tree.chain, usages, strict=True):
        found += clauses.judge(link, usage, purchase, tree.locked.counterparty, tree.now)
        if link.terms.escalate_on_drift:
            asked = money.minor_units(purchase.amount, purchase.currency)
            history = rates(tree.database, link, usage.held + asked, tree.now)
            for it in drift.findings(history, tree.now):
                effect = "escalate" if it.is_grave else "warn"
                found.append(Clause(5, it.kind, effect, it.message, link.id))
    if tree.locked.requires_descent and not tree.chain[0].is_budget:
        message = "The organisation requires every mandate to come from one of its budgets."
        found.append(Clause(1, "descent", "block", message))
    for above, link in pairwise(tree.chain):
        if not (link.is_organisations or clauses.is_open_to(above.terms, link.person_id)):
            message = "The budget is no longer open to the agent's person."
            found.append(Clause(1, "open_to", "block", message, above.id))
    return found


def holders(tree: Tree, links: Sequence[Link], purchase: Purchase) -> Iterator[Clause]:
    """What holds an agent back binds those that it delegated to. None of it revises the tree."""
    for agent_id in (it.agent_id for it in links if it.agent_id):
        is_removed, restraint = storage.standing(tree.database, agent_id)
        if is_removed:
            yield Clause(1, "delegation", "block", "An agent in the mandate's chain was removed.")
        for reason in restraint.reasons(consulting.request_of(purchase)) if any(restraint) else ():
            clause = consulting.clause_of(reason)
            whose = "" if agent_id == tree.leaf.agent_id else "Of an agent that delegated this: "
            yield clause._replace(message=whose + clause.message)


def rates(database: Database, link: Link, pending: int, now: datetime) -> drift.History:
    starts = (now - drift.WEEK, now - drift.WEEK - drift.BASELINE)
    week, longer = storage.sums(database, [(link.id, windows.SPENT, it) for it in starts])
    return drift.History(now - (link.granted_at or now), week + pending, longer - week, ())


def utilisation(tree: Tree, usages: Sequence[Usage], adding: int) -> Decimal:
    return max(
        clauses.utilisation(link.terms, Usage(usage.held + adding, usage.in_period, usage.ever))
        for link, usage in zip(tree.chain, usages, strict=True)
    )


def signals(tree: Tree, usages: Sequence[Usage], adding: int) -> dict[str, Any]:
    other, period_end = tree.locked.counterparty, windows.period(tree.leaf.terms, tree.now)[1]
    return {
        "budget_utilization": f"{utilisation(tree, usages, adding):.4f}",
        "period_remaining_seconds": period_end and int((period_end - tree.now).total_seconds()),
        "counterparty_trust_score": f"{other.trust:.4f}",
        "counterparty_standing": other.standing,
    }


def hold_time(tree: Tree, asked: int | None) -> timedelta:
    seconds = min(it.terms.hold_seconds for it in tree.chain)
    return timedelta(seconds=min(seconds, asked or seconds))
