"""What agents raise about their mandates, and what their spending gives away."""

from contextlib import suppress
from dataclasses import replace

from django.db.models import Count, Q
from django.db.transaction import atomic
from django.urls import reverse

from apps.audit import services as audit
from apps.constitutions import policy
from apps.constitutions.services.decisions import Asker
from apps.core.errors import NotFound, RateLimited
from apps.inbox import services as inbox
from apps.inbox.services import Question
from apps.mandates import trees
from apps.mandates.models import Entry, Notice, Transaction
from apps.mandates.protocol import drift
from apps.mandates.protocol.clauses import Link
from apps.mandates.services import judging
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Role

SIGNALS = {
    "transaction_objection": "objects to a transaction",
    "fiduciary_concern": "has a concern about its mandate",
    "counterparty_warning": "warns of a vendor",
    "budget_advocacy": "has advice on its budget",
}
SAMPLE = 500


def tell(link: Link, note: Question, *, admins_too: bool = False) -> None:
    """In the person's inbox. If that is full, the mandate's page still has it."""
    wanted = Q(pk=link.person_id) | Q(role=Role.ADMIN) if admins_too else Q(pk=link.person_id)
    # In the order of their ids, since asking locks each of them.
    for member in Member.objects.filter(wanted, removed_at=None).order_by("pk"):
        with suppress(RateLimited):
            shown = replace(note, yes="Noted", no="")
            inbox.ask(member.id, shown, kind="spending_note", asker_id=link.id)


def tell_of_expiry(link: Link) -> None:
    """It names no transaction, so one note waits however many holds expire."""
    means = (
        "The agent was allowed to spend, and never said whether it paid. The amount no longer "
        "counts against the budget. If it was paid, open the expired transaction and record that."
    )
    title, page = "A hold expired without being settled", reverse("mandate", args=[link.id])
    tell(link, Question(title, [("What it means", means)], link=page))


def screened(asker: Asker, text: str) -> str:
    """An agent's words pass the hard hooks before they are stored."""
    screen = policy.screen_for(asker.subject, asker.now)
    return screen.text(text) if screen else text


@atomic
def signal(actor: Actor, mandate_id: str, kind: str, message: str) -> Notice:
    link = trees.lock(mandate_id).leaf
    if link.agent_id is None or link.agent_id != actor.party_id:
        raise NotFound("mandate")
    notice = Notice.objects.create(
        organisation_id=actor.organisation_id,
        mandate_id=mandate_id,
        kind=kind,
        is_agents=True,
        message=message,
    )
    tell(link, Question(f"{notice.mandate.agent} {SIGNALS[kind]}", [("In its words", message)]))
    audit.record(actor, "mandate.signalled", mandate_id, details={"signal": kind})
    return notice


@atomic
def look_for_drift(actor: Actor, mandate_id: str) -> None:
    """A sign is reported once a week at most."""
    tree = trees.lock(mandate_id)
    link, now = tree.leaf, tree.now
    rows = Transaction.objects.filter(mandate_id=mandate_id).order_by("-created_at")[:SAMPLE]
    latest = list(rows.defer("trace"))
    entries = Entry.objects.filter(transaction__in=latest, kind__in=["confirmed", "denied"])
    answers = dict(entries.values_list("kind").annotate(Count("pk")))
    held = trees.usages(tree.database, [link], now)[0].held
    history = judging.rates(tree.database, link, held, now)._replace(
        latest=[
            drift.Spend(it.created_at, it.settled or it.amount, it.vendor)
            for it in latest
            if it.status in ("held", "settled")
        ],
        approved=answers.get("confirmed", 0),
        denied=answers.get("denied", 0),
    )
    recent = Notice.objects.filter(mandate_id=mandate_id, created_at__gt=now - drift.WEEK)
    known = set(recent.values_list("kind", flat=True))
    if any(it.permitted_vendors for it in link.terms.authorities):
        known.add("vendor_concentration")  # It was asked for.
    for it in drift.findings(history, now):
        if it.kind not in known:
            notice = Notice.objects.create(
                organisation_id=actor.organisation_id,
                mandate_id=mandate_id,
                kind=it.kind,
                is_agents=False,
                message=it.message,
            )
            title = f"The spending of {notice.mandate.agent} has drifted"
            tell(link, Question(title, [("What changed", it.message)]))
            details = {"drift": it.kind, "party_id": link.agent_id or ""}
            audit.record(
                actor, "mandate.drifted", mandate_id, person_id=link.person_id, details=details
            )
