"""An agent asks whether it may spend."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import orjson

from apps.audit import services as audit
from apps.constitutions.services import decisions
from apps.core.errors import Invalid, NotFound
from apps.mandates import trees
from apps.mandates.models import Entry, Transaction, Turn
from apps.mandates.protocol import clauses, money, receipts
from apps.mandates.protocol.clauses import AGENT, Clause
from apps.mandates.protocol.names import fold
from apps.mandates.protocol.terms import Purchase
from apps.mandates.services import approvers, consulting, escalations, judging, ledger

WARNING_AT = Decimal("0.8")
_ENDINGS = {
    "allow": ("approved", "held"),
    "block": ("blocked", "blocked"),
    "modify": ("modified", "modified"),
    "escalate": ("escalated", "escalated"),
}


def authorise(asker: decisions.Asker, purchase: Purchase, key: str) -> ledger.Answered:
    """Runs the six steps. On `allow` the amount is held, and on `escalate` reserved."""
    units = money.minor_units(purchase.amount, purchase.currency)
    if purchase.total_value:
        money.minor_units(purchase.total_value, purchase.currency, "total_value")
    own_key = ledger.Key.of(asker.actor, key, purchase.model_dump(mode="json"))
    # Before the lock: an operator's hook may be slow, or call out.
    said, kept, trace = consulting.consult(asker, purchase)
    said += _raised(kept)

    def work() -> Entry:
        tree = trees.lock(purchase.mandate_id, fold(purchase.vendor))
        if tree.leaf.agent_id is None or tree.leaf.agent_id != asker.actor.party_id:
            raise NotFound("mandate")
        if purchase.currency != (currency := tree.leaf.terms.spending_currency):
            raise Invalid(
                f"currency: The mandate is in {currency}, not {purchase.currency}.",
                f"Ask in {currency}: we convert nothing.",
                path=["currency"],
            )
        usages = trees.usages(tree.database, tree.chain, tree.now)
        found = [
            *judging.judge(tree, usages, purchase),
            *judging.holders(tree, tree.chain[:-1], purchase),
            *clauses.unfamiliar(tree.chain, purchase, trace["adherence"]),
            *said,
        ]
        versions = {it.id: it.version for it in tree.chain}
        transaction = Transaction(
            organisation_id=asker.actor.organisation_id,
            mandate_id=purchase.mandate_id,
            action=kept.action[:200],
            vendor=kept.vendor,
            category=kept.category or "",
            amount=units,
            currency=currency,
            trace=orjson.dumps({"mandates": versions, **trace}).decode(),
            created_at=tree.now,
        )
        return _conclude(asker, tree, transaction, usages, found, kept, own_key)

    return ledger.once(own_key, work)


def _conclude(
    asker: decisions.Asker,
    tree: trees.Tree,
    transaction: Transaction,
    usages: Sequence[clauses.Usage],
    found: list[Clause],
    purchase: Purchase,
    key: ledger.Key | None,
) -> Entry:
    turns = []
    if clauses.decision_of(found) == "escalate":
        turns = approvers.plan(tree, transaction, found)
        found += [] if turns else [escalations.NOBODY]
    decision, hold = clauses.decision_of(found), judging.hold_time(tree, purchase.hold_seconds)
    kind, status = _ENDINGS[decision]
    taken = transaction.amount if status in ledger.RESERVING else 0
    signals = judging.signals(tree, usages, taken)
    answer = receipts.verdict(found, signals) | {
        "terms": purchase.plain(),
        "modified_terms": _modified(tree, purchase, found) if decision == "modify" else None,
    }
    flags = dict.fromkeys(it.clause for it in found if it.result == "warn")
    changes: dict[str, Any] = {"status": status, "flags": " ".join(flags)}
    if decision == "allow":
        changes |= escalations.holding(tree, hold)
    elif turns:
        changes |= escalations.waiting(tree, turns, hold)
    entry = ledger.post(tree, transaction, asker.actor, kind, changes, answer, key=key)
    if turns:
        approvers.ask(tree, transaction, Turn.objects.bulk_create(turns), answer)
    is_high = Decimal(signals["budget_utilization"]) >= WARNING_AT
    if is_high and judging.utilisation(tree, usages, 0) < WARNING_AT:
        audit.record(asker.actor, "budget.warning", tree.leaf.id)
    return entry


def _raised(purchase: Purchase) -> list[Clause]:
    """Step 6."""
    found = []
    if purchase.objection:
        found.append(Clause(AGENT, "transaction_objection", "escalate", purchase.objection))
    if purchase.concern:
        found.append(Clause(AGENT, "fiduciary_concern", "warn", purchase.concern))
    return found or [Clause(AGENT, "agent_signals")]


def _modified(tree: trees.Tree, purchase: Purchase, found: Sequence[Clause]) -> dict[str, Any]:
    asking = {it.mandate_id for it in found if it.result == "modify"}
    caps = [clauses.largest_commitment(it.terms) for it in tree.chain if it.id in asking]
    terms = purchase.plain()
    if most := min(filter(None, caps), default=None):
        terms["amount"] = money.text(most, purchase.currency)
    return terms
