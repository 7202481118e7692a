from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from apps.core.text import timestamp
from tests.database import dump
from tests.mandates.helpers import grant
from tests.messaging.helpers import (
    ANNOUNCEMENT,
    CREED,
    Stranger,
    address,
    allow,
    anchor,
    announce,
    constraints,
    decide,
    escalation,
    inbox,
    latest,
    post_from_outside,
    told,
)

KIND = "constitution_announce"


@pytest.fixture
def stranger(admin):
    return Stranger().anchored_by(admin)


@pytest.fixture
def ours(owner, stranger):
    agent = owner.new_party()
    agent.address = address(agent)
    allow(owner, agent, stranger)
    return agent


def test_we_accept_every_core_envelope_of_the_sdk_once(owner, ours, stranger):
    limits = constraints(blocked_actions=["delete"], safety_floor=1e-7)
    assert stranger.send("constraint_propagate", ours.address, limits).status == 403
    allow(owner, ours, stranger, is_parent=True)
    for kind, payload in [
        (KIND, ANNOUNCEMENT),
        ("constraint_propagate", limits),
        ("escalation", escalation(reason="Zoë’s till is open")),
    ]:
        envelope = stranger.write(kind, ours.address, payload)
        for status in ("accepted", "duplicate"):
            answer = post_from_outside(envelope).json
            assert answer == {"status": status, "message_id": envelope["message_id"]}
        assert latest(ours) == envelope
    assert len(inbox(ours)) == 3
    assert (decide(ours), decide(ours, "delete")) == ("allow", "block")
    assert told(owner)[0]["summary"] == f"{stranger.id} reported an emergency to Helper"
    assert ours.post(f"/agent/messages/{inbox(ours)[0]['id']}/ack").status == 200
    assert inbox(ours, "sent")[0]["envelope"]["recipient"] == stranger.id

    share = {"context": "📍🏡", "constitution_ref": CREED, "personal_state": {"body": {"pain": 8}}}
    assert stranger.send("context_share", ours.address, share)["status"] == "accepted"
    assert latest(ours)["payload"] == {"context": "{}", "constitution_ref": CREED}


def test_every_refusal_of_a_sender_is_the_same_and_stores_nothing(
    owner, admin, outsider, ours, stranger
):
    good = stranger.write(KIND, ours.address, ANNOUNCEMENT)
    elsewhere = outsider.new_party()
    allow(outsider, elsewhere, stranger)  # Its organisation has anchored nothing.
    recipients = [address(owner.new_party()), address(elsewhere), ours.address + "0", "nobody"]
    recipients.append(f"agent://another.example/{ours.id}")
    refused = [
        *(stranger.write(KIND, it, ANNOUNCEMENT) for it in recipients),
        Stranger().write(KIND, ours.address, ANNOUNCEMENT),
        Stranger().write(KIND, ours.address, {"invalid": True}),
        stranger.write(KIND, ours.address, ANNOUNCEMENT, sender="agent://partner.example/other"),
        {**good, "payload": {**ANNOUNCEMENT, "constitution_ref": CREED + "1"}},
        {name: it for name, it in good.items() if name != "signature"},
    ]
    before = dump()
    replies = [post_from_outside(it) for it in refused]
    assert len({it.text for it in replies}) == 1
    assert replies[0].refusal == (403, "SENDER_NOT_ACCEPTED")
    assert dump() == before
    assert post_from_outside(good).status == 200
    for change in ({"state": "compromised"}, {"valid_until": "2021-01-01T00:00:00Z"}):
        stranger.anchored_by(admin, **change)
        assert post_from_outside(good).text == replies[0].text


def test_freshness_size_and_form(ours, stranger):
    def status_at(seconds):
        time = timestamp(timezone.now() + timedelta(seconds=seconds))
        return stranger.send(KIND, ours.address, ANNOUNCEMENT, timestamp=time).status

    assert [status_at(it) for it in (-305, -290, 25, 40)] == [400, 200, 200, 400]
    assert stranger.send(KIND, ours.address, {"pad": "x" * 65_536}).status == 413
    good = stranger.write(KIND, ours.address, ANNOUNCEMENT)
    odd = [None, "", "a\x00\ud800", 10**30, [], {"a": 2**60}, "2027-13-01T00:00:00Z"]
    bodies = [{**good, name: it} for name in [*good, "more"] for it in odd]
    for body in [b"", b"\xff", "[]", "null", "[" * 5000, *bodies]:
        assert post_from_outside(body).status in (400, 403), body
    assert Client().get("/.well-known/vcp/messages").status_code == 405


def test_a_broadcast_reaches_only_those_who_allowed_the_sender(owner, ours, stranger):
    other = owner.new_party()
    assert stranger.send(KIND, "broadcast", ANNOUNCEMENT).status == 200
    assert (
        stranger.send("constraint_propagate", "broadcast", constraints(token_limit=0)).status == 200
    )
    assert (len(inbox(ours)), inbox(other), decide(ours, content="Hi")) == (1, [], "allow")


def test_an_inspection_is_answered_once(owner, ours, stranger):
    grant(owner, ours, fiduciary_visibility="summary", per_period_limit="100")
    envelope = stranger.write("fiduciary_inspect", ours.address, {"purpose": "A quote"})
    profile = post_from_outside(envelope)["fiduciary"]
    assert ("q_line" in profile, "per_period_limit" in profile) == (True, False)
    assert "fiduciary" not in post_from_outside(envelope).json


def test_an_agent_carries_its_envelope_to_another_organisation(owner, outsider):
    here, there = owner.new_party(), outsider.new_party()
    anchor(outsider, here.get("/agent/peers")["trust_anchors"])
    for person, agent, other in ((owner, here, there), (outsider, there, here)):
        person.post(f"/parties/{agent.id}/peers", {"address": address(other)})
    envelope = announce(here, address(there))["envelope"]
    assert inbox(there) == []
    assert post_from_outside(envelope)["status"] == "accepted"
    assert latest(there) == envelope
