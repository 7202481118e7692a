"""What becomes of a hold: it is settled, released or expires, and refunds follow."""

from decimal import Decimal
from typing import Any

from django.db.transaction import atomic
from django.urls import reverse

from apps.audit import services as audit
from apps.core.errors import Conflict, Invalid
from apps.inbox.services import Question
from apps.mandates import storage, trees
from apps.mandates.access import access_transaction
from apps.mandates.models import Entry, Transaction
from apps.mandates.protocol import clauses, money
from apps.mandates.services import consulting, escalations, ledger, notices
from apps.tenants.actors import Actor


def current(actor: Actor, transaction_id: str) -> tuple[Transaction, dict[str, Any]]:
    """As it stands now, whether or not a sweep has run."""
    transaction = access_transaction(actor, transaction_id)
    if transaction.due_at and transaction.due_at <= storage.clock():
        transaction = bring_up_to_date(transaction)
    return transaction, ledger.latest_answer(transaction)


@atomic
def bring_up_to_date(found: Transaction) -> Transaction:
    tree, transaction = _locked(found)
    if (found.status, transaction.status) == ("held", "expired"):
        notices.tell_of_expiry(tree.leaf)
    return transaction


def _locked(found: Transaction) -> tuple[trees.Tree, Transaction]:
    ruling = consulting.again(found)
    tree, transaction = ledger.lock(found)
    escalations.catch_up(tree, transaction, ruling)
    return tree, transaction


def settle(
    actor: Actor,
    transaction_id: str,
    *,
    amount: Decimal | None = None,
    currency: str | None = None,
    payment_reference: str | None = None,
    key: str | None = None,
) -> ledger.Answered:
    """The rest of the hold returns. More than was held, or too late, is counted and flagged."""
    found = access_transaction(actor, transaction_id)
    units = _units(found, amount, currency) or found.amount
    own_key = ledger.Key.of(actor, key, "settle", found.id, units, payment_reference)

    def work() -> Entry:
        tree, it = _locked(found)
        _require(it, "settled", "held", "expired")
        faults = {"over_capture": units > it.amount, "late_capture": it.status == "expired"}
        flags = [name for name, holds in faults.items() if holds]
        changes = {
            "status": "settled",
            "settled": units,
            "payment_reference": payment_reference or "",
            "flags": ledger.flagged(it, *flags),
        }
        answer = ledger.latest_answer(it)
        entry = ledger.post(tree, it, actor, "settled", changes, answer, spent=units, key=own_key)
        if flags:
            _report(tree, it, actor)
        return entry

    return ledger.once(own_key, work)


def _report(tree: trees.Tree, it: Transaction, actor: Actor) -> None:
    is_over_organisations = False
    for link, usage in zip(
        tree.chain, trees.usages(tree.database, tree.chain, tree.now), strict=True
    ):
        if usage.ever > money.MAX_BOOKS:
            raise Invalid("amount: It is more than the mandate's books can hold.", path=["amount"])
        if any(room < 0 for room in clauses.left(link.terms, usage).values()):
            audit.record(actor, "budget.exceeded", link.id, person_id=tree.leaf.person_id)
            is_over_organisations |= link.is_organisations
    paid, held = (money.words(units, it.currency) for units in (it.settled, it.amount))
    cause = f"only {held} was held" if it.settled > it.amount else "its hold had expired"
    title, details = f"{paid} was paid, though {cause}", [("Vendor", it.vendor)]
    note = Question(title, details, link=reverse("transaction", args=[it.id]))
    notices.tell(tree.leaf, note, admins_too=is_over_organisations)


def release(actor: Actor, transaction_id: str, *, key: str | None = None) -> ledger.Answered:
    """It also takes back a request that waits for approval."""
    found = access_transaction(actor, transaction_id)
    own_key = ledger.Key.of(actor, key, "release", found.id)

    def work() -> Entry:
        tree, it = _locked(found)
        _require(it, "released", *ledger.RESERVING)
        answer = escalations.withdrawn(it) if it.status == "escalated" else ledger.latest_answer(it)
        return ledger.post(tree, it, actor, "released", {"status": "released"}, answer, key=own_key)

    return ledger.once(own_key, work)


def refund(
    actor: Actor,
    transaction_id: str,
    *,
    amount: Decimal | None = None,
    currency: str | None = None,
    payment_reference: str | None = None,
    key: str | None = None,
) -> ledger.Answered:
    """Each mandate of the chain says for itself whether its budget is restored."""
    found = access_transaction(actor, transaction_id)
    asked = _units(found, amount, currency)
    own_key = ledger.Key.of(actor, key, "refund", found.id, asked, payment_reference)

    def work() -> Entry:
        tree, it = _locked(found)
        _require(it, "refunded", "settled")
        rest = it.settled - it.refunded
        if not 0 < (units := asked or rest) <= rest:
            raise Conflict(
                f"Only {money.words(rest, it.currency)} of what was settled is left to refund.",
                "Refund that or less.",
                code="REFUND_EXCEEDS_SETTLEMENT",
            )
        answer = ledger.latest_answer(it)
        return ledger.post(
            tree,
            it,
            actor,
            "refunded",
            {"refunded": it.refunded + units},
            answer and answer | {"refund_reference": payment_reference},
            spent=-units,
            counts_for=[link for link in tree.chain if link.terms.refunds_restore_budget],
            key=own_key,
        )

    return ledger.once(own_key, work)


def _units(transaction: Transaction, amount: Decimal | None, currency: str | None) -> int | None:
    if currency not in (None, transaction.currency):
        message = f"currency: The transaction is in {transaction.currency}, not {currency}."
        raise Invalid(message, path=["currency"])
    return None if amount is None else money.minor_units(amount, transaction.currency)


def _require(transaction: Transaction, verb: str, *statuses: str) -> None:
    if transaction.status not in statuses:
        raise Conflict(
            f"The transaction is {transaction.status}, so it cannot be {verb}.",
            "Read it with GET /agent/transactions/{id}.",
            code=f"TRANSACTION_{transaction.status.upper()}",
        )
