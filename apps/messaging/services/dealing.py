"""Negotiations. A message commits no money: the buyer still asks `/agent/transactions`."""

import hashlib
from datetime import datetime
from typing import Any

from apps.constitutions.protocol.pdp import Request
from apps.constitutions.protocol.restraints import Restraint
from apps.core.errors import Conflict, Forbidden, Invalid, NotFound
from apps.mandates import selectors as mandates
from apps.mandates.protocol.profile import incompatibilities
from apps.mandates.services import holds
from apps.messaging.directory import Side
from apps.messaging.models import Deal
from apps.messaging.protocol import deals, economic
from apps.messaging.protocol.economic import TransactionPropose, TransactionRespond
from apps.messaging.protocol.envelopes import FURTHEST_AHEAD
from apps.messaging.sealing import seal, unseal
from apps.tenants.actors import Actor
from apps.tenants.scope import scoped_organisation


def summary_of(agent_id: str, mandate_id: str | None = None) -> economic.Summary | None:
    found = economic.shown(mandates.fiduciary_profile(agent_id, mandate_id), economic.SUMMARY)
    return economic.Summary.read(found) if found else None


def _key(one: Side, other: Side, proposal_id: str) -> str:
    parts = [str(scoped_organisation()), *sorted([one.address, other.address]), proposal_id]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def propose(
    buyer: Side, seller: Side, payload: TransactionPropose, message_id: str, now: datetime
) -> None:
    if datetime.fromisoformat(payload.expires_at) <= now:
        raise Invalid("expires_at: It has passed.", path=["payload", "expires_at"])
    theirs = summary_of(seller.party.id) if seller.party else None
    _require_compatible(_categories(payload.sender_fiduciary_summary), _categories(theirs))
    state = {
        "buyer": buyer.address,
        "turn": seller.address,
        "action": payload.action,
        "terms": payload.terms.plain(),
        "categories": _categories(payload.sender_fiduciary_summary),
        "expires_at": payload.expires_at,
        "latest": {buyer.address: message_id},
    }
    sides = {"buyer": buyer.party, "seller": seller.party}
    _, is_new = Deal.objects.get_or_create(
        organisation_id=scoped_organisation(),
        key=_key(buyer, seller, payload.proposal_id),
        defaults={**sides, "status": deals.OPEN, "sealed": seal(state)},
    )
    if not is_new:
        raise Conflict("That proposal_id is in use between the two.", "Choose a new one.")


def locked(one: Side, other: Side, proposal_id: str) -> tuple[Deal, dict[str, Any]]:
    deal = Deal.objects.select_for_update().filter(key=_key(one, other, proposal_id)).first()
    if deal is None:
        raise NotFound("proposal")
    return deal, unseal(deal.sealed)


def respond(
    sender: Side, to: Side, payload: TransactionRespond, message_id: str, now: datetime
) -> None:
    deal, state = locked(sender, to, payload.proposal_id)
    response, by_buyer = payload.response, sender.address == state["buyer"]
    status = deals.after(
        deal.status,
        response,
        by_buyer=by_buyer,
        is_turn=sender.address == state["turn"],
        has_receipt=bool(payload.receipt),
    )
    if status != deals.REJECTED:
        _require_current(deal, state, to, payload, now)
        if not by_buyer and deal.status == deals.OPEN:
            theirs = _categories(payload.counterparty_fiduciary_summary)
            _require_compatible(state["categories"], theirs)
    if response == "counter" and payload.response_terms:
        state |= {"terms": payload.response_terms.plain(), "turn": to.address}
    if status == deals.PAID:
        state["receipt"] = payload.receipt
    state["latest"][sender.address] = message_id
    deal.status, deal.sealed = status, seal(state)
    deal.save(update_fields=["status", "sealed"])


def _require_current(
    deal: Deal, state: dict[str, Any], to: Side, payload: TransactionRespond, now: datetime
) -> None:
    """Messages come in any order, and nobody must agree to terms that they have not seen."""
    if payload.in_reply_to != state["latest"].get(to.address):
        raise Conflict(
            "in_reply_to is not the other side's latest message on this proposal.",
            "Read the inbox, and answer that one.",
        )
    if deal.status == deals.OPEN and datetime.fromisoformat(state["expires_at"]) <= now:
        raise Conflict("The proposal has expired.", "Make a new one.", code="PROPOSAL_EXPIRED")
    terms = payload.response_terms
    if payload.response != "counter" and terms and terms.plain() != state["terms"]:
        raise Conflict("Those are not the terms on offer.", "To change them, send `counter`.")


def _categories(summary: economic.Summary | None) -> dict[str, list[str]]:
    names = ("blocked_categories", "required_categories")
    return {name: getattr(summary, name, None) or [] for name in names}


def _require_compatible(one: dict[str, list[str]], other: dict[str, list[str]]) -> None:
    if clashes := incompatibilities(one, other):
        raise Conflict(
            "One side requires a category that the other blocks.",
            "Find another counterparty.",
            code="incompatibility_detected",
            categories=clashes,
        )


def require_within(restraint: Restraint, action: str, terms: dict[str, Any]) -> None:
    """A buyer may not offer what its constraints would not let it pay."""
    arguments = {"amount": terms["total"], "currency": terms["currency"]}
    for reason in restraint.reasons(Request(action, terms["service"], arguments)):
        if reason.effect == "block":
            raise Forbidden(reason.message, "Keep within it, or escalate.", code="CONSTRAINED")


def receipt_for(actor: Actor, deal: Deal, terms: dict[str, Any], transaction_id: str) -> Any:
    """From our books, so that a buyer cannot claim to have paid more than they hold."""
    transaction, answer = holds.current(actor, transaction_id)
    paid = (transaction.status, answer["settled_amount"], transaction.currency)
    if paid != ("settled", terms["total"], terms["currency"]) or transaction.refunded:
        raise Conflict(
            f"That transaction was not settled for {terms['total']} {terms['currency']}.",
            "Settle the agreed total, then send its id.",
        )
    # The margin is for the database's clock, which dates transactions.
    if transaction.created_at < deal.created_at - FURTHEST_AHEAD:
        raise Conflict("That transaction is older than the proposal.", "Pay for this one.")
    paid_for = Deal.objects.exclude(transaction_id="")  # As the index is.
    if paid_for.filter(transaction_id=transaction_id).exclude(pk=deal.pk).exists():
        raise Conflict("That transaction has paid for another proposal.", "Pay for this one.")
    Deal.objects.filter(pk=deal.pk).update(transaction_id=transaction_id)
    return answer["receipt"]
