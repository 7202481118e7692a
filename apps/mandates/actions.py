from collections.abc import Sequence

from apps.audit.models import Event
from apps.audit.registry import Kind, Sees, declare
from apps.mandates.models import Transaction
from apps.mandates.protocol import money


def _amounts(events: Sequence[Event]) -> dict[str, dict[str, str]]:
    found = Transaction.objects.in_bulk({it.subject_id for it in events})
    return {
        event.id: {"amount": money.words(it.amount, it.currency), "vendor": it.vendor}
        for event in events
        if (it := found.get(event.subject_id))
    }


declare(
    Kind.SPENDING,
    {
        "mandate.granted": "{who} granted a mandate[ to {party}]",
        "mandate.delegated": "{who} delegated a part of its mandate[ to {party}]",
        "mandate.updated": "{who} amended a mandate[ of {party}]",
        "mandate.revoked": "{who} revoked a mandate[ of {party}]",
        "mandate.expired": "A mandate[ of {party}] expired",
        "mandate.signalled": "{who} raised something about its mandate",
        "mandate.drifted": "The spending[ of {party}] drifted from its habits",
        "transaction.approved": "{who} was allowed to spend[ {amount}][ at {vendor}]",
        "transaction.blocked": "A request[ of {party}] to spend[ {amount}] was blocked",
        "transaction.modified": "{who} was told to change a request to spend[ {amount}]",
        "transaction.escalated": "{who} asked for approval to spend[ {amount}][ at {vendor}]",
        "transaction.endorsed": "{who} gave one of the approvals to spend[ {amount}]",
        "transaction.confirmed": "{who} approved spending[ {amount}][ at {vendor}]",
        "transaction.denied": "{who} denied a request to spend[ {amount}][ at {vendor}]",
        "transaction.timed_out": "A request to spend[ {amount}] was blocked for want of an answer",
        "transaction.unanswered": "A request to spend[ {amount}] went on without an answer",
        "transaction.settled": "{who} settled a payment[ at {vendor}]",
        "transaction.released": "{who} released a hold[ of {amount}]",
        "transaction.expired": "A hold[ of {amount}] expired",
        "transaction.refunded": "{who} recorded a refund[ from {vendor}]",
        "transaction.disputed": "{who} disputed a transaction[ at {vendor}]",
        "transaction.resolved": "{who} closed a dispute as {outcome}",
        "escalation.sent": "A request[ of {party}] to spend was put to an approver",
        "budget.warning": "{who} has used four fifths of a budget",
        "budget.exceeded": "A payment went past a budget",
        "policy.updated": "{who} changed what the organisation requires of spending",
        "counterparty.saved": "{who} set a vendor's standing to {standing}",
        "counterparty.removed": "{who} removed a vendor",
    },
    admins=Sees.DETAILS,
    lookup=_amounts,
)
