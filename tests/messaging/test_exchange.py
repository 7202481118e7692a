import json
from datetime import timedelta

import pytest
from django.utils import timezone
from vcp import messaging as sdk

from apps.messaging import tasks
from apps.messaging.models import Letter
from apps.messaging.services import delivery
from apps.tenants.scope import scope
from tests.consent.helpers import PROFILE, give
from tests.constitutions.helpers import publish
from tests.database import dump
from tests.mandates.helpers import answer, waiting
from tests.messaging.helpers import (
    ANNOUNCEMENT,
    CREED,
    address,
    allow,
    announce,
    constraints,
    decide,
    escalate,
    escalation,
    family,
    inbox,
    latest,
    send,
    told,
    verified_by_sdk,
)

SHARE = {"context": "📍🏡 asthma", "constitution_ref": CREED, "personal_state": {"energy": 2}}


def test_the_sdk_accepts_every_core_envelope_that_we_sign(owner):
    parent, child = family(owner)
    scoped = {**ANNOUNCEMENT, "scope": {"purposes": ["errands"], "environments": ["testing"]}}
    for kind, payload in [
        ("context_share", SHARE),
        ("constitution_announce", scoped),
        ("constraint_propagate", constraints(topic_block=["wëapons"], safety_floor=0.1, odd=None)),
    ]:
        message = sdk.create_message(kind, address(parent), address(child), payload)
        assert parent.post("/agent/messages", sdk.message_to_dict(message))["status"] == "accepted"
        got = latest(child)
        assert got["message_id"] == message.message_id
        assert verified_by_sdk(got, parent)
        assert not verified_by_sdk(got, child)
        assert kind == "context_share" or got["payload"] == payload
    for severity in ("info", "critical", "emergency"):
        sent = escalate(child, severity)
        assert verified_by_sdk(latest(parent), child)
        parent.post(f"/agent/messages/{inbox(parent)[0]['id']}/ack")
        ack = latest(child)
        assert verified_by_sdk(ack, parent)
        assert ack["payload"]["reason"] == f"ACK:{sent['message_id']}"
        assert ack["payload"]["severity"] == severity
        assert inbox(child, "sent")[0]["acknowledged_at"]
        child.post(f"/agent/messages/{inbox(child)[0]['id']}/ack")
        assert inbox(parent) == []  # An acknowledgement gets none of its own.
    assert decide(parent) == "allow"


def test_the_specs_own_acknowledgement_is_taken(owner):
    parent, child = family(owner)
    ack = escalation("critical", f"ACK:{escalate(child, 'critical')['message_id']}")
    ack["requires_ack"] = False
    assert send(owner.new_party(), "escalation", child, ack).status == 404
    assert send(parent, "escalation", child, ack).status == 200
    assert inbox(parent) == []


def test_a_message_waits_until_acknowledged_and_a_retry_is_one_message(owner):
    one, two, three = (owner.new_party() for _ in range(3))
    first = announce(one, "broadcast")
    again = announce(one, "broadcast", message_id=first["message_id"])
    assert (again["status"], again["envelope"]) == ("duplicate", first["envelope"])
    [row] = inbox(two)
    assert inbox(two) == [row]
    assert three.post(f"/agent/messages/{row['id']}/ack").status == 404
    assert two.post(f"/agent/messages/{row['id']}/ack").status == 200
    assert (inbox(one), inbox(two), latest(three)) == ([], [], first["envelope"])


def test_a_colleagues_agent_is_reached_only_while_both_people_agree(owner, colleague, outsider):
    mine, theirs, foreign = owner.new_party(), colleague.new_party(), outsider.new_party()
    unknown = announce(mine, "pty_0_missing").text
    assert announce(mine, theirs).text == announce(mine, address(foreign)).text == unknown
    [peer] = allow(owner, mine, theirs)["peers"]
    assert peer["is_waiting"]
    assert (announce(mine, theirs).status, announce(theirs, mine).status) == (404, 404)
    announce(mine, "broadcast")
    assert inbox(theirs) == []

    answer(colleague, item=waiting(colleague, "peer")[0])
    assert (announce(mine, theirs).status, announce(theirs, mine).status) == (200, 200)
    assert [it["summary"] for it in told(colleague)] == [
        "Helper told Helper (for owner@example.org) which constitution it follows",
        "Helper (for owner@example.org) told Helper which constitution it follows",
    ]
    owner.delete(f"/peers/{peer['id']}")
    assert announce(theirs, mine).status == 404


def test_a_context_share_carries_the_recipients_consent_of_the_moment(owner, colleague):
    owner.post("/profiles", PROFILE)
    trusted, other, theirs = owner.new_party(), owner.new_party(), colleague.new_party()
    allow(owner, trusted, theirs), allow(colleague, theirs, trusted)
    colleague.post("/profiles", PROFILE)
    give(colleague, theirs)
    give(owner, trusted, "budget_range")
    consent = give(owner, other, "noise_mode")

    sent = send(trusted, "context_share", "broadcast", SHARE)
    got = latest(other)
    context = json.loads(got["payload"]["context"])
    disclosed = other.get(f"/people/{owner.member.id}/context")
    assert context == {part: disclosed[part] for part in ("public", "constraints", "preferences")}
    assert context["preferences"] == {"noise_mode": "quiet_preferred"}
    assert verified_by_sdk(got, trusted)
    assert not any(it in json.dumps(got) for it in ("asthma", "personal_state", "creed.example"))
    assert "quiet_preferred" not in sent.text + json.dumps(inbox(trusted, "sent"))
    assert latest(theirs)["payload"]["context"] == "{}"
    assert "Noise mode" in told(owner)[0]["details"][0]["text"]

    owner.delete(f"/consents/{consent['id']}")
    assert latest(other)["payload"]["context"] == "{}"


def test_a_long_profile_still_makes_a_valid_envelope(owner):
    notes = {f"Note {n}": "ü" * 1500 for n in range(8)}
    assert owner.post("/profiles", {**PROFILE, "notes": notes}).status == 200
    one, two = owner.new_party(), owner.new_party()
    give(owner, two, *(f"notes.{it}" for it in notes))
    send(one, "context_share", two)
    assert verified_by_sdk(latest(two), one)
    assert "Ines" in latest(two)["payload"]["context"]
    assert "Note 0" in latest(two)["payload"]["context"]


def test_hard_hooks_hold_and_never_stop_an_emergency(owner, admin):
    hooks = [{"match": "heron", "action": "block"}, {"match": r"\d{4}|osprey", "action": "redact"}]
    publish(admin, "work.secret.rules", hooks=hooks)
    parent, child = family(owner)
    refused = send(child, "fiduciary_inspect", parent, {"purpose": "For heron"})
    assert refused.refusal == (403, "BLOCKED_BY_CONSTITUTION")
    sent = escalate(child, "info", "About osprey")
    assert latest(parent)["payload"]["reason"] == "About <REDACTED>"
    parent.post(f"/agent/messages/{inbox(parent)[0]['id']}/ack")
    assert latest(child)["payload"]["reason"] == f"ACK:{sent['message_id']}"
    assert escalate(child, reason="heron is out").status == 200
    assert "heron" not in json.dumps([inbox(parent), told(owner)])
    assert decide(child) == "block"


def test_payloads_go_on_time_and_the_persons_account_stays(owner, monkeypatch):
    parent, child = family(owner)
    announce(child, parent), escalate(child, "warning", "The shop looks odd")
    assert "looks odd" not in str(dump())
    start, account = timezone.now(), told(owner)

    def kept_after(**passed):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(**passed))
        unswept = [it["envelope"]["type"] for it in inbox(parent)]
        tasks.erase_old_payloads()
        with scope(owner.organisation.id):
            stored = Letter.objects.exclude(sealed_envelope=None).count()
            return unswept, stored, Letter.objects.count()

    assert kept_after(minutes=59) == (["escalation", "constitution_announce"], 4, 4)
    assert kept_after(minutes=61) == kept_after(days=89) == (["escalation"], 2, 4)
    assert kept_after(days=91) == ([], 0, 2)
    assert told(owner) == account
    assert account[0]["details"] == [{"heading": "In its words", "text": "The shop looks odd"}]


def test_a_full_inbox_refuses_all_but_news_of_an_emergency(owner, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_WAITING", 1)
    parent, child = family(owner)
    assert [announce(child, parent).status for _ in "ab"] == [200, 429]
    assert announce(owner.new_party(), parent).status == 200
    assert [escalate(child).status for _ in "ab"] == [200, 429]


@pytest.mark.parametrize(
    ("kind", "payload", "fields", "cause"),
    [
        ("escalation", {**escalation(), "requires_ack": False}, {}, "requires_ack"),
        ("escalation", {**escalation(), "mood": 1}, {}, "'mood' is unknown"),
        ("escalation", escalation(), {"timestamp": "2020-01-01T00:00:00Z"}, "5 minutes"),
        ("escalation", escalation(), {"sender": "agent://a/b"}, "sends as"),
        ("escalation", escalation(reason="x" * 70_000), {}, "64 KiB"),
        ("constraint_propagate", constraints(token_limit="9"), {}, "whole number"),
        ("constraint_propagate", constraints(max_amount=5), {}, "amount and a currency"),
        ("constraint_propagate", constraints(topic_block=[1]), {}, "list of names"),
        ("constraint_propagate", constraints(odd=2**60), {}, "too large"),
        ("fiduciary_inspect", {"purpose": "A"}, {"recipient": "broadcast"}, "one agent"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(owner, kind, payload, fields, cause):
    parent, child = family(owner)
    reply = send(parent, kind, None if kind == "escalation" else child, payload, **fields)
    assert reply.status in (400, 413)
    assert cause in reply["message"]
    assert (told(owner), decide(parent)) == ([], "allow")
