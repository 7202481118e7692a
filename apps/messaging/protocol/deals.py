"""Whose turn it is in a negotiation, and where an answer leads."""

from apps.core.errors import Conflict

OPEN, ACCEPTED, REJECTED, PAID, CLOSED = "open", "accepted", "rejected", "paid", "closed"
_FROM_OPEN = {"accept": ACCEPTED, "reject": REJECTED, "counter": OPEN, "escalate": OPEN}


def after(status: str, response: str, *, by_buyer: bool, is_turn: bool, has_receipt: bool) -> str:
    """Either side may withdraw until it is paid. The proposer is the buyer."""
    if status in (REJECTED, CLOSED):
        raise Conflict(f"The negotiation is over: it is {status}.", "Make a new proposal.")
    if response == "reject" and status != PAID:
        return REJECTED
    if status == OPEN:
        if not is_turn:
            raise Conflict("It is the other side's turn.", "Wait for its answer.")
        if has_receipt:
            raise Conflict("A receipt comes after the terms are accepted.", "Accept them first.")
        return _FROM_OPEN[response]
    if status == ACCEPTED and by_buyer and response == "accept" and has_receipt:
        return PAID
    if status == PAID and not by_buyer and response == "accept":
        return CLOSED
    raise Conflict(
        f"The terms are {status}, and only receipts remain.",
        "The buyer settles, and sends `accept` with the `transaction_id`.",
        "The seller then sends `accept`, which signs the receipt too.",
    )
