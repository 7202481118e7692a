from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from apps.constitutions.protocol import bundles
from apps.core.text import timestamp
from apps.mandates.models import Transaction
from apps.messaging.protocol import envelopes
from tests.mandates.helpers import buy, grant, then
from tests.messaging.helpers import allow, constrain, inbox, latest, send, told
from tests.people import Api
from tests.workspace.demo import Demo


def terms(total, **fields):
    return {"service": "Tape transfer", "total": total, "currency": "USD", **fields}


def propose(buyer, seller, offered, proposal_id="p1", **fields):
    expires_at = timestamp(timezone.now() + timedelta(minutes=10))
    payload = {"proposal_id": proposal_id, "action": "purchase", "expires_at": expires_at}
    return send(buyer, "transaction_propose", seller, {**payload, "terms": offered, **fields})


def respond(sender, to, response, transaction_id=None, **fields):
    got = latest(sender)
    payload = {"proposal_id": got["payload"]["proposal_id"], "in_reply_to": got["message_id"]}
    payload |= {"response": response, **fields}
    return send(sender, "transaction_respond", to, payload, transaction_id=transaction_id)


@pytest.fixture
def pair(owner, colleague):
    buyer = grant(owner, per_period_limit="1000", blocked_categories=["gambling"])
    seller = grant(colleague, fiduciary_visibility="summary", required_categories=["audio"])
    allow(owner, buyer, seller), allow(colleague, seller, buyer)
    return buyer, seller


def test_two_agents_negotiate_a_purchase_from_inspection_to_receipts(owner, colleague, pair):
    buyer, seller = pair
    asked = {"purpose": "A quote", "requested_fields": ["q_line", "per_period_limit"]}
    assert send(buyer, "fiduciary_inspect", seller, asked)["fiduciary"] == {
        "fiduciary_version": "2.0",
        "fiduciary_visibility": "summary",
        "q_line": "Q:0:NEUTRAL::",
    }
    offered = terms(30, quantity=2_000_000, unit="sample", unit_price=0.000015)
    propose(buyer, seller, offered, sender_fiduciary_summary={"risk_profile": "invented"})
    payload = latest(seller)["payload"]
    assert (payload["terms"]["total"], payload["terms"]["unit_price"]) == ("30.00", "0.000015")
    assert "invented" not in str(payload)
    assert respond(seller, buyer, "counter", response_terms=terms("36")).status == 200
    assert respond(buyer, seller, "accept").status == 200

    bought = buy(buyer, "36")
    assert respond(buyer, seller, "accept", bought["id"]).status == 409  # Held, and not yet paid.
    settled = then(buyer, bought, "settle", payment_reference="pi_1")
    paid = {"rail": "card", "payment_intent_id": "pi_1"}
    assert respond(buyer, seller, "accept", bought["id"], settlement_reference=paid).status == 200
    assert respond(seller, buyer, "accept", receipt={"invented": 1}).status == 200

    for reader in pair:
        envelope, [peer] = latest(reader), reader.get("/agent/peers")["peers"]
        data = envelopes.signed_part(envelope)
        assert envelopes.is_signed(envelope["signature"], data, peer["public_keys"])
        receipt = envelope["payload"]["receipt"]
        assert receipt == settled["receipt"]
    anchors = Api().get(receipt["signature"]["keys_url"])["trust_anchors"]
    [key] = anchors[receipt["signature"]["issuer"]]["keys"]
    assert bundles.is_signed_document(receipt, key["public_key"])
    assert respond(buyer, seller, "reject").status == 409
    theirs = "Helper (for colleague@example.org)"
    assert [it["summary"] for it in reversed(told(owner))] == [
        f"Helper asked {theirs} how it may spend",
        f"Helper made {theirs} an offer",
        f"{theirs} made Helper a counter-offer",
        f"Helper accepted the terms of {theirs}",
        f"Helper gave {theirs} a signed receipt",
        f"{theirs} gave Helper a signed receipt",
    ]
    assert {"heading": "Total", "text": "36.00 USD"} in told(colleague)[2]["details"]

    propose(buyer, seller, terms("36"), "p2"), respond(seller, buyer, "accept")
    assert "another proposal" in respond(buyer, seller, "accept", bought["id"])["message"]
    less = buy(buyer, "35")
    then(buyer, less, "settle")
    assert "not settled for 36.00" in respond(buyer, seller, "accept", less["id"])["message"]
    assert respond(buyer, seller, "accept", receipt={"invented": 1}).status == 409


def test_an_old_payment_does_not_pay_for_a_new_proposal(pair, in_scope):
    buyer, seller = pair
    old = then(buyer, buy(buyer, "30"), "settle")
    Transaction.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    propose(buyer, seller, terms("30")), respond(seller, buyer, "accept")
    assert "older than the proposal" in respond(buyer, seller, "accept", old["id"])["message"]


def test_nobody_agrees_out_of_turn_to_old_terms_or_too_late(pair, monkeypatch):
    buyer, seller = pair
    first = propose(buyer, seller, terms("30"))
    assert propose(buyer, seller, terms("1")).status == 409
    assert (
        "not the terms" in respond(seller, buyer, "accept", response_terms=terms("99"))["message"]
    )
    respond(seller, buyer, "counter", response_terms=terms("50"))
    assert "other side's turn" in respond(seller, buyer, "accept")["message"]
    respond(buyer, seller, "counter", response_terms=terms("35"))
    assert "latest" in respond(seller, buyer, "accept", in_reply_to=first["message_id"])["message"]
    later = timezone.now() + timedelta(minutes=11)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert respond(seller, buyer, "accept").refusal == (409, "PROPOSAL_EXPIRED")
    assert respond(seller, buyer, "reject").status == 200


def test_clashing_categories_end_the_deal(owner):
    buyer = grant(owner, fiduciary_visibility="summary", blocked_categories=["Gambling"])
    seller = grant(owner, fiduciary_visibility="summary", required_categories=["GAMBLING"])
    assert propose(buyer, seller, terms("1")).refusal == (409, "incompatibility_detected")
    assert inbox(seller) == []


def test_a_constrained_buyer_neither_offers_nor_accepts_more_than_it_may_pay(owner, pair):
    (buyer, seller), parent = pair, owner.new_party()
    allow(owner, buyer, parent, is_parent=True)
    constrain(parent, buyer, max_amount={"amount": "30", "currency": "USD"})
    assert propose(buyer, seller, terms("31")).refusal == (403, "CONSTRAINED")
    (
        propose(buyer, seller, terms("30")),
        respond(seller, buyer, "counter", response_terms=terms("31")),
    )
    assert respond(buyer, seller, "accept").refusal == (403, "CONSTRAINED")


def test_bad_money_is_refused(pair):
    sums = [terms(it) for it in (0, -1, "NaN", "1.001", 0.1 + 0.2, True, 1e300)]
    for bad in [*sums, terms("1.5", currency="JPY"), terms("9", quantity=2, unit_price="4")]:
        reply = propose(*pair, bad)
        assert (reply.status, "total" in reply["message"]) == (400, True), bad
    offered = propose(*pair, terms(1.005, currency="kwd"))["envelope"]["payload"]["terms"]
    assert (offered["total"], offered["currency"]) == ("1.005", "KWD")


def test_the_demo_plays_a_whole_negotiation(db):
    browser = Client()
    browser.post(Demo().links["person"])
    page = browser.get("/messages").text
    for words in ("how it may spend", "72.00 EUR", "gave Archive buyer a signed receipt"):
        assert words in page
    assert "exchange messages" not in browser.get("/inbox").text
