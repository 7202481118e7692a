"""May an agent do this? Whatever goes wrong on the way, the answer is no."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction

from apps.audit import services as audit
from apps.constitutions import operator_hooks, policy
from apps.constitutions.protocol import pdp
from apps.constitutions.protocol.pdp import Decision, Reason, Request
from apps.constitutions.protocol.restraints import Restraint
from apps.constitutions.protocol.runtime import Aborted
from apps.constitutions.protocol.selection import Active
from apps.constitutions.services import questions
from apps.core.errors import NotFound
from apps.core.sql import Database
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.tenants.actors import Actor
from apps.tenants.models import Party

NO_CHANGE = audit.Change("changed AS (SELECT 1)", ())
ENDINGS = {
    "declined": Reason("block", "declined", "The person said no."),
    "expired": Reason("block", "expired", "The question, or its answer, has expired."),
}
ASK_AGAIN = Reason(
    "block", "ask_again", "The person has answered. The request was kept redacted: send it again."
)

logger = logging.getLogger(__name__)


class Asker(NamedTuple):
    actor: Actor
    subject: policy.Subject
    setting: policy.Setting
    now: datetime
    disclosed: Mapping[str, Any]  # What this party may see of the person.
    session_id: str | None = None
    consent_id: str | None = None  # That `disclosed` rests on.
    restraint: Restraint = Restraint()

    @property
    def id(self) -> str:
        return self.actor.party_id or str(self.session_id)


class Outcome(NamedTuple):
    decision: Decision
    active: Active | None
    item: Item | None = None


def evaluate(asker: Asker, request: Request, relayed: Mapping[str, Any] | None = None) -> Outcome:
    """It writes nothing."""
    try:
        return _evaluate(asker, request, relayed)
    except Aborted as abort:
        reason = Reason("block", "operator_hook", str(abort))
    except Exception:
        logger.exception("A decision failed")
        reason = Reason("block", "error", "The rules could not be evaluated. Tell the operator.")
    return Outcome(Decision(Request(request.action), [reason]), None)


def _evaluate(asker: Asker, request: Request, relayed: Mapping[str, Any] | None) -> Outcome:
    subject, setting, now = asker.subject, asker.setting, asker.now
    minimum = policy.policy_of(subject).minimum_adherence

    def under(active: Active) -> Decision:
        known = asker.disclosed
        if any(it.required_context for it in active.composed.documents):
            known = {**known, **questions.answers_for(asker.actor, asker.id, now)}
        return pdp.decide(active, request, known, minimum_adherence=minimum, relayed=relayed)

    active = policy.active_for(subject, setting, now, hearsay=False)
    decision = under(active)
    if setting.with_hearsay != setting.firm:
        active = policy.active_for(subject, setting, now, hearsay=True)
        decision.add(under(active))
    decision.reasons += asker.restraint.reasons(request)
    if broken := [it for it in decision.reasons if it.code == "hook"]:
        violated = [it.message for it in broken]
        operator_hooks.on_violation(decision.request.content, violated, broken[0].effect)
    return Outcome(decision, active)


def decide(asker: Asker, request: Request, relayed: Mapping[str, Any] | None = None) -> Outcome:
    outcome, database = evaluate(asker, request, relayed), Database()
    effect = outcome.decision.effect
    # On PostgreSQL the event alone is one statement, which needs no transaction around it.
    is_alone = database.postgresql and effect not in questions.ASKS
    with nullcontext() if is_alone else transaction.atomic():
        if effect in questions.ASKS:
            outcome = outcome._replace(item=_ask(asker, outcome.decision, approved=[]))
        audit.record(
            asker.actor,
            "decision.made",
            outcome.item.id if outcome.item else "",
            details={
                "decision": effect,
                "versions": outcome.active.edition_ids if outcome.active else (),
            },
            change=NO_CHANGE if is_alone else None,
            database=database,
        )
    return outcome


def _ask(asker: Asker, decision: Decision, *, approved: list[str], after: str = "") -> Item:
    names = Party.objects.filter(pk=asker.id).values_list("name", flat=True)
    facts = {
        "request": decision.request._asdict(),
        "session_id": asker.session_id,
        "approved": approved,
        # The request is kept redacted and without hearsay, so these would not be found again.
        "reasons": [
            list(it) for it in decision.reasons if it.effect != "allow" and it.code != "missing"
        ],
    }
    return inbox.ask(
        asker.actor.person_id,
        questions.question_for(decision, names.first() or "The agent of a session", facts),
        kind=questions.ELICITATION if decision.missing else questions.APPROVAL,
        asker_id=asker.id,
        about=after,
    )[0]


def access_question(actor: Actor, asker_id: str, item_id: str) -> Item:
    kinds = (questions.APPROVAL, questions.ELICITATION)
    item = (
        inbox.items_of(actor.person_id)
        .filter(pk=item_id, asker_id=asker_id, kind__in=kinds)
        .first()
    )
    if item is None:
        raise NotFound("decision")
    return item


def follow_up(asker: Asker, item: Item) -> Outcome:
    """Decides again, under today's rules. An approval lifts only what the person was shown."""
    kinds = (questions.APPROVAL, questions.ELICITATION)
    next_keys = [inbox.key_of(item.organisation_id, [kind, item.id]) for kind in kinds]
    if following := inbox.items_of(item.person_id).filter(key__in=next_keys).first():
        return follow_up(asker, following)
    facts, status = inbox.question_of(item).facts, item.status
    decision, active, _ = evaluate(asker, Request(**facts["request"]))
    approved = facts["approved"] + (facts.get("asked", []) if status == "accepted" else [])
    reasons = dict.fromkeys([*decision.reasons, *(Reason(*it) for it in facts["reasons"])])
    decision.reasons = [
        it for it in reasons if not (it.effect in questions.ASKS and it.key in approved)
    ]
    was_redacted = any(Reason(*it).effect == "modify" for it in facts["reasons"])
    if status in ENDINGS:
        decision.reasons.append(ENDINGS[status])
    elif status == "waiting" and decision.effect not in (*questions.ASKS, "block"):
        decision.reasons.append(Reason("escalate", "waiting", "The person has not answered yet."))
    elif status == "accepted" and item.kind == questions.ELICITATION and was_redacted:
        decision.reasons.append(ASK_AGAIN)  # The rules that waited must read what was asked.
    elif status == "accepted" and decision.effect in questions.ASKS:
        item = _ask(asker, decision, approved=approved, after=item.id)
    elif approved:
        decision.reasons.append(Reason("allow", "approved", "The person approved it."))
    return Outcome(decision, active, item)
