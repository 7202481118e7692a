import re
from collections.abc import Iterator
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import orjson
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone

from apps.accounts.pages import PersonRequest, person_page
from apps.core import spreadsheets
from apps.core.errors import Invalid
from apps.core.paging import batches
from apps.core.text import clean
from apps.mandates import access, selectors, storage, trees
from apps.mandates.api.payloads import NewDispute, Payment, Resolution
from apps.mandates.models import Dispute, Transaction
from apps.mandates.pages import display
from apps.mandates.protocol import money, windows
from apps.mandates.services import disputes, holds

STEPS = ("Authority", "Limits", "Vendor", "Constitution", "Approval", "The agent")
ENTRIES = {
    "approved": "Allowed, holding",
    "blocked": "Blocked",
    "modified": "Sent back with changed terms",
    "escalated": "Put up for approval, reserving",
    "endorsed": "Approved at one stage",
    "confirmed": "Approved",
    "denied": "Denied, freeing",
    "timed_out": "Blocked for want of an answer, freeing",
    "unanswered": "Went on without an answer",
    "settled": "Settled",
    "released": "Released",
    "expired": "Expired, freeing",
    "refunded": "Refunded",
}
COLUMNS = [
    *("time", "transaction", "mandate", "agent", "action", "vendor", "category", "status"),
    *("currency", "requested", "settled", "refunded", "net", "payment_reference", "flags"),
]


@person_page("GET")
def detail(request: PersonRequest, transaction_id: str) -> HttpResponse:
    actor = request.actor
    transaction, answer = holds.current(actor, transaction_id)
    found, trace = (
        selectors.clauses_for(actor, transaction, answer),
        selectors.trace_of(actor, transaction),
    )
    entries = list(transaction.entries.defer("answer").order_by("number"))
    people = [it[name] or "" for it in trace["mandates"] for name in ("granted_by", "agent_id")]
    who = display.names([*people, *(it.by for it in entries)])
    dispute = Dispute.objects.filter(transaction=transaction).first()
    context = {
        "transaction": transaction,
        "amount": display.amount_of(transaction),
        "figure": money.text(transaction.amount, transaction.currency),
        "terms": answer.get("terms", {}),
        "steps": [
            (title, [it for it in found if it.step == step and it.message])
            for step, title in enumerate(STEPS if found else (), 1)
        ],
        "entries": [
            (
                it,
                ENTRIES[it.kind],
                who[it.by],
                money.words(abs(it.spent or it.held), transaction.currency),
            )
            for it in entries
        ],
        "grants": [
            (it, who[it["granted_by"]], who[it["agent_id"] or ""]) for it in trace["mandates"]
        ],
        "trace": trace,
        "receipt": answer and orjson.dumps(answer["receipt"], option=orjson.OPT_INDENT_2).decode(),
        "dispute": dispute,
        "outcomes": disputes.OUTCOMES,
        "outcome": dispute and disputes.OUTCOMES.get(dispute.outcome),
        "may_resolve": disputes.may_resolve(actor, transaction),
    }
    return render(request, "mandates/transaction.html", context)


def _fields(request: PersonRequest, *names: str) -> dict[str, str]:
    return {it: clean(request.POST.get(it, ""), []).replace("\r\n", "\n") for it in names}


@person_page("POST")
def settle(request: PersonRequest, transaction_id: str) -> HttpResponse:
    given = _fields(request, "amount", "payment_reference")
    payment = Payment.read({name: it.strip() for name, it in given.items() if it.strip()})
    holds.settle(request.actor, transaction_id, **dict(payment))
    return redirect("transaction", transaction_id)


@person_page("POST")
def dispute(request: PersonRequest, transaction_id: str) -> HttpResponse:
    given = NewDispute.read(_fields(request, "reason"))
    disputes.open_dispute(request.actor, transaction_id, given.reason)
    return redirect("transaction", transaction_id)


@person_page("POST")
def resolve(request: PersonRequest, settled_id: str) -> HttpResponse:
    given = Resolution.read(_fields(request, "outcome", "note"))
    disputes.resolve(request.actor, settled_id, given.outcome, given.note)
    return redirect("transaction", settled_id)


@person_page("GET")
def statement(request: PersonRequest, mandate_id: str) -> HttpResponseBase:
    """Of the mandate and all below it."""
    below = trees.subtree(access.access_mandate(request.actor, mandate_id))
    rows, month = Transaction.objects.filter(mandate__in=below), request.GET.get("month", "")
    if month:
        if not re.fullmatch("2[0-9]{3}-(0[1-9]|1[0-2])", month):
            raise Invalid("The month is not valid.", "Write it like 2027-01.")
        first, zone = (
            date.fromisoformat(f"{month}-01"),
            ZoneInfo(timezone.get_current_timezone_name()),
        )
        start, end = (
            windows.midnight(it, zone) for it in (first, (first + timedelta(31)).replace(day=1))
        )
        rows = rows.filter(created_at__gte=start, created_at__lt=end)
    holders = {it.id: display.holder_of(it) for it in below.select_related("agent")}
    return spreadsheets.download(
        f"statement-{month or 'all'}.csv", COLUMNS, statement_lines(rows, holders)
    )


def statement_lines(rows: QuerySet[Transaction], holders: dict[str, str]) -> Iterator[list[object]]:
    now = storage.clock()
    for batch in batches(rows.defer("trace")):
        for it in batch:
            amounts = (it.amount, it.settled, it.refunded, it.settled - it.refunded)
            yield [
                *(it.created_at, it.id, it.mandate_id, holders.get(it.mandate_id)),
                *(it.action, it.vendor, it.category, it.status_at(now), it.currency),
                *(money.decimal(units, it.currency) for units in amounts),
                *(it.payment_reference, it.flags),
            ]
