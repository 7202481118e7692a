"""Step 4: what the person's constitutions say. Call it before the lock: a hook may be slow."""

from decimal import Decimal
from typing import Any, NamedTuple

import orjson
from django.utils import timezone

from apps.consent import grounds
from apps.consent.disclosure import facts_for_rules
from apps.constitutions import policy
from apps.constitutions.protocol.pdp import Reason, Request
from apps.constitutions.services import decisions
from apps.core.sql import Database
from apps.mandates.models import Transaction
from apps.mandates.protocol.clauses import CONSTITUTION, Clause
from apps.mandates.protocol.names import fold
from apps.mandates.protocol.terms import Purchase
from apps.mandates.services import ledger
from apps.tenants.actors import Actor
from apps.tokens import scopes

WITHHELD = "[withheld]"
_TEXTS = ("action", "vendor", "category", "description", "constraints", "objection", "concern")


class Ruling(NamedTuple):
    clauses: list[Clause]
    kept: Purchase  # As the hard hooks let it be stored.
    trace: dict[str, Any]


def consult(asker: decisions.Asker, purchase: Purchase) -> Ruling:
    request = request_of(purchase)
    decision, active, _ = decisions.evaluate(asker, request)
    found = [it for it in map(clause_of, decision.reasons) if it.result != "pass"]
    screened = decision.request.arguments
    if screened != request.arguments:
        purchase = _as_screened(purchase, list(screened.values()))
    trace = {
        "constitutions": active.edition_ids if active else (),
        "adherence": active.spending_adherence if active else 0,
        "agent_ids": asker.subject.agent_ids,
        "topic_reference": asker.subject.topic_reference,
        "profile_id": asker.setting.profile_id,
        "consent_id": asker.consent_id,
        "disclosed": sorted(asker.disclosed),
        "hold_seconds": purchase.hold_seconds,
    }
    return Ruling(found or [Clause(CONSTITUTION, "constitution")], purchase, trace)


def again(transaction: Transaction) -> list[Clause]:
    """What today's rules say to a request that has been waiting."""
    if transaction.status != "escalated":
        return []
    trace, mandate, now = orjson.loads(transaction.trace), transaction.mandate, timezone.now()
    person_id, agent_id = str(mandate.person_id), str(mandate.agent_id)
    # The token may be gone by now. Rules read the person only if they did at first.
    held = frozenset([scopes.CONTEXT] if trace["disclosed"] else ())
    actor = Actor(transaction.organisation_id, "system", person_id, False, held, None, agent_id)
    subject = policy.Subject(
        person_id, policy.current_revision(), tuple(trace["agent_ids"]), trace["topic_reference"]
    )
    vaults = Database().fetch(policy.READ_VAULT, [person_id, actor.organisation_id])
    setting = policy.setting_from(person_id, vaults[0] if vaults else [None], now)
    consent = grounds.find(person_id, agent_id, "", None, now)
    disclosed = facts_for_rules(actor, consent._replace(subject=subject), now) if consent else {}
    asker = decisions.Asker(actor, subject, setting, now, disclosed)
    return consult(asker, ledger.purchase_in(ledger.latest_answer(transaction))).clauses


def request_of(purchase: Purchase) -> Request:
    arguments = {
        "amount": _number(purchase.amount),
        "currency": purchase.currency,
        "total_value": _number(purchase.total_value or purchase.amount),
        "duration_seconds": purchase.duration_seconds or 0,
        # Folded, so that a rule is not escaped by a change of case.
        "vendor": fold(purchase.vendor),
        "category": fold(purchase.category or ""),
        "constraints": {name: fold(it) for name, it in purchase.constraints.items()},
        "given": list(_texts(purchase).values()),
    }
    return Request(fold(purchase.action), purchase.description, arguments)


def clause_of(reason: Reason) -> Clause:
    effect, message = reason.effect, reason.message
    if reason.code == "missing":  # One tap cannot answer it.
        effect, message = "block", f"Ask POST /agent/decisions about this action first: {message}"
    result = {"allow": "pass", "elicit": "escalate"}.get(effect, effect)
    return Clause(CONSTITUTION, "constitution", result, message)


def _texts(purchase: Purchase) -> dict[str, Any]:
    return {name: it for name in _TEXTS if (it := getattr(purchase, name))}


def _as_screened(purchase: Purchase, arguments: list[Any]) -> Purchase:
    """By position, since the arguments' keys were screened too. A hook that blocks leaves none."""
    changed: dict[str, Any] = dict.fromkeys(_texts(purchase))
    if arguments:
        changed = dict(zip(changed, arguments[-1], strict=True))
    else:
        changed |= {"action": WITHHELD, "vendor": WITHHELD}
    constraints = changed.get("constraints") or {}
    changed["constraints"] = {name: it for name, it in constraints.items() if name.isidentifier()}
    return purchase.model_copy(update=changed)


def _number(amount: Decimal) -> int | float:
    """For CEL, which has no decimals. A float keeps the order of numbers of fifteen digits."""
    return int(amount) if amount == int(amount) else float(amount)
