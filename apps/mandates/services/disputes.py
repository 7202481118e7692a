from django.db.transaction import atomic

from apps.audit import services as audit
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.inbox.services import Question
from apps.mandates.access import access_transaction
from apps.mandates.models import Dispute, Mandate, Transaction
from apps.mandates.services import ledger, notices
from apps.tenants.actors import Actor

OUTCOMES = {
    "UPHELD": "The transaction was in order",
    "REMEDIATED": "It was put right",
    "VIOLATION": "The agent went against its mandate",
    "SYSTEMIC": "The mandate or the rules are at fault",
}


@atomic
def open_dispute(actor: Actor, transaction_id: str, reason: str) -> Dispute:
    """It changes no sum: money that comes back is a refund."""
    tree, transaction = ledger.lock(access_transaction(actor, transaction_id))
    if not reason.strip():
        raise Invalid("Say what is wrong with the transaction.", path=["reason"])
    if transaction.approved_at is None:
        raise Conflict("Only a transaction that was allowed can be disputed.")
    if Dispute.objects.filter(transaction=transaction).exists():
        raise Conflict("The transaction has been disputed already.")
    dispute = Dispute.objects.create(
        organisation_id=actor.organisation_id, transaction=transaction, reason=reason
    )
    if actor.party_id or actor.member_id != tree.leaf.person_id:
        details = [("Vendor", transaction.vendor), ("Reason", reason)]
        notices.tell(tree.leaf, Question("A transaction of your agent is disputed", details))
    audit.record(actor, "transaction.disputed", transaction.id, person_id=tree.leaf.person_id)
    return dispute


def may_resolve(actor: Actor, transaction: Transaction) -> bool:
    """It is for whoever's money it was."""
    root = Mandate.objects.get(pk=transaction.mandate.root_id)
    is_theirs = actor.is_admin if root.is_organisations else root.person_id == actor.member_id
    return is_theirs and not actor.party_id


@atomic
def resolve(actor: Actor, transaction_id: str, outcome: str, note: str = "") -> Dispute:
    tree, transaction = ledger.lock(access_transaction(actor, transaction_id))
    if not may_resolve(actor, transaction):
        raise Forbidden("A dispute is decided by whoever's money was spent.", "Ask them.")
    dispute = Dispute.objects.filter(transaction=transaction, outcome="").first()
    if dispute is None:
        raise Conflict("The transaction has no open dispute.")
    dispute.outcome, dispute.note, dispute.resolved_at = outcome, note, tree.now
    dispute.save()
    event = {"person_id": tree.leaf.person_id, "details": {"outcome": outcome}}
    audit.record(actor, "transaction.resolved", transaction.id, **event)  # type: ignore[arg-type]
    return dispute
