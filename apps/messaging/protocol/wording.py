"""A message in plain words, for the person. Sentences are ours; agents' words are details."""

from typing import Any, NamedTuple

from apps.context.payloads import Exact
from apps.mandates.protocol import money, wording
from apps.messaging.protocol import economic, payloads

Detail = tuple[str, str]

ESCALATIONS = {
    "info": "sent {recipient} a note",
    "warning": "warned {recipient}",
    "critical": "reported a critical problem to {recipient}",
    "emergency": "reported an emergency to {recipient}",
}
RESPONSES = {
    "accept": "accepted the terms of {recipient}",
    "reject": "turned down the terms of {recipient}",
    "counter": "made {recipient} a counter-offer",
    "escalate": "told {recipient} that a person must decide first",
}


class Account(NamedTuple):
    verb: str  # It follows the sender's name, and has a place for `{recipient}`.
    details: list[Detail]

    def sentence(self, sender: str, recipient: str) -> str:
        return f"{sender} {self.verb.format(recipient=recipient)}"


def account_of(payload: Exact) -> Account:
    verb, details = _told(payload)
    return Account(verb, [(heading, text) for heading, text in details if text])


def _told(payload: Exact) -> tuple[str, list[tuple[str, Any]]]:
    match payload:
        case payloads.ConstitutionAnnounce():
            said = [("It names", payload.constitution_ref)]
            return "told {recipient} which constitution it follows", said
        case payloads.ConstraintPropagate():
            words = "\n".join(it.words for it in payload.entries())
            return "set constraints on {recipient}", [("Constraints", words)]
        case payloads.Escalation() if payload.acknowledges:
            rest = payload.reason.partition(payload.acknowledges)[2].strip()
            return "acknowledged the report of {recipient}", [("In its words", rest)]
        case payloads.Escalation():
            return ESCALATIONS[payload.severity], [
                ("In its words", payload.reason),
                ("What it did not do", payload.blocked_action),
                ("The context that it gave", payload.context != "none" and payload.context),
            ]
        case economic.FiduciaryInspect():
            return "asked {recipient} how it may spend", [("Why, in its words", payload.purpose)]
        case economic.TransactionPropose():
            return "made {recipient} an offer", [("To", payload.action), *_terms(payload.terms)]
        case economic.TransactionRespond():
            paid = payload.settlement_reference
            verb = RESPONSES[payload.response]
            return "gave {recipient} a signed receipt" if payload.receipt else verb, [
                *_terms(payload.response_terms),
                ("Payment", paid and f"{paid.rail} {paid.payment_intent_id or ''}".strip()),
            ]
    return "offered {recipient} as much context as was agreed for it", []


def _terms(terms: economic.Terms | None) -> list[tuple[str, Any]]:
    if terms is None:
        return []
    each = terms.unit_price and f"at {terms.unit_price} {terms.currency} each"
    return [
        ("For, in the agents' words", terms.service),
        ("Total", money.words(terms.total, terms.currency)),
        ("Quantity", " ".join(filter(None, [terms.quantity, terms.unit, each]))),
        ("Lasting", terms.duration_seconds and wording.duration(terms.duration_seconds)),
        ("Conditions", "\n".join(f"{k}: {it}" for k, it in (terms.constraints or {}).items())),
    ]
