"""Two people's agents agree on a purchase, from inspection to receipts."""

import secrets
from datetime import timedelta
from typing import Any

from django.utils import timezone

from apps.accounts import parties
from apps.agents.services import mint_party_token
from apps.constitutions import policy
from apps.constitutions.services.decisions import Asker
from apps.core.sql import Database
from apps.core.text import timestamp
from apps.mandates.protocol.terms import Purchase, Terms
from apps.mandates.services import granting, holds, spending
from apps.messaging.protocol.envelopes import new_message_id
from apps.messaging.services import peers, sending
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT
from apps.tokens.authentication import authenticate
from apps.workspace.demo.sample import Sample

TRY = "Messages: read how Isaura's agent bargained with Benedek's, paid, and swapped receipts."
SERVICE = "Copying reel-to-reel tapes"
MANDATE = {
    "spending_currency": "EUR",
    "authorities": ["purchase"],
    "cumulative_lifetime_limit": "200",
    "fiduciary_visibility": "summary",
}


def play(sample: Sample) -> None:
    buyer, mandate_id = _hire(sample.person, "Archive buyer", "Tape copies")
    seller, _ = _hire(sample.colleague, "Studio desk", "Blank tape")
    peers.allow(sample.person, buyer.id, seller.id)
    peers.allow(sample.colleague, seller.id, buyer.id)

    _send(buyer, seller, "fiduciary_inspect", {"purpose": "To order copies of twelve tapes"})
    expires_at = timestamp(timezone.now() + timedelta(hours=1))
    offer = {"proposal_id": "tapes", "action": "purchase", "expires_at": expires_at}
    last = _send(buyer, seller, "transaction_propose", {**offer, "terms": _at(5)})
    counter = _respond(seller, buyer, last, response="counter", response_terms=_at(6))
    _respond(buyer, seller, counter, response="accept")

    what = {"action": "purchase", "vendor": "Benedek's studio", "description": SERVICE}
    purchase = Purchase.read({"mandate_id": mandate_id, "amount": "72", "currency": "EUR", **what})
    paid = spending.authorise(buyer, purchase, secrets.token_hex()).json["id"]
    holds.settle(buyer.actor, paid, payment_reference="sample-0003")
    reference = {"rail": "sepa", "payment_intent_id": "sample-0003"}
    last = _respond(buyer, seller, counter, paid, response="accept", settlement_reference=reference)
    _respond(seller, buyer, last, response="accept")


def _hire(person: Actor, name: str, mandate_name: str) -> tuple[Asker, str]:
    party = parties.create_party(person, name=name, kind=AGENT, manifest={})
    terms = Terms.read({"name": mandate_name, **MANDATE})
    mandate = granting.grant(person, terms, agent_id=party.id)
    minted = mint_party_token(person, party.id, expires_in="1h")
    actor = authenticate(Database(), minted.secret).actor
    subject = policy.Subject(person.person_id, policy.current_revision(), (party.id,))
    return Asker(actor, subject, policy.Setting(), timezone.now(), {}), mandate.id


def _at(price: int) -> dict[str, Any]:
    each = {"quantity": 12, "unit": "tapes", "unit_price": price}
    return {"service": SERVICE, **each, "total": 12 * price, "currency": "EUR"}


def _respond(sender: Asker, to: Asker, last: str, paid: str | None = None, **fields: Any) -> str:
    payload = {"proposal_id": "tapes", "in_reply_to": last, **fields}
    return _send(sender, to, "transaction_respond", payload, transaction_id=paid)


def _send(sender: Asker, to: Asker, kind: str, payload: dict[str, Any], **fields: Any) -> str:
    now = timezone.now()
    message_id = new_message_id(now)
    draft = {"type": kind, "recipient": to.id, "payload": payload, "message_id": message_id}
    sending.send(sender._replace(now=now), sending.Draft.read({**draft, **fields}))
    return message_id
