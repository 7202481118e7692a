from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.audit.models import Event
from apps.constitutions.services import bindings, publishing
from apps.context.protocol.dimensions import PERSONAL
from apps.inbox import services as inbox
from apps.inbox import tasks as inbox_tasks
from apps.tenants.scope import scope
from tests.constitutions.helpers import SSN, ask, on, publish, rule, written
from tests.database import tables_holding

EMERGENCY = {"when": {"occasion": "emergency"}, "then": {"activate_creeds": ["sentinel_max"]}}
ROLE = {
    "field": "job",
    "question": "What is your job?",
    "choices": ["nurse", "clerk"],
    "actions": "read_chart",
}


@pytest.fixture
def party(owner):
    return owner.new_party()


def answer(person, asked, reply="yes", **fields):
    form = {"answer": reply, **{f"field-{name}": it for name, it in fields.items()}}
    return person.browser.post(asked["url"], form)


def poll(agent, asked):
    return agent.get(f"/agent/decisions/{asked['id']}")


def waiting(person):
    with scope(person.organisation.id):
        return [inbox.question_of(it) for it in inbox.waiting_for(person.member.id)]


def test_a_new_organisations_first_decision_works(agent, party, admin):
    for asker in (agent, party):
        reply = ask(asker, content="Hello")
        assert (reply["decision"], reply["content"]) == ("allow", "Hello")
        assert (reply["constitutions"], reply["csm1"]) == (
            ["company.house.rules@1.0.0"],
            "C3:HOUSE",
        )
    assert ask(admin.new_party("coach")).status == 403


def test_action_rules_decide_by_name_and_arguments(admin, party):
    rules = [
        on("pay", "allow"),
        on("pay", "escalate", when="arguments.amount > 100"),
        on("drop_*", "block", id="drop"),
    ]
    publish(admin, action_rules=rules, default_effect="escalate")
    cases = [
        ("pay", {"amount": 5}),
        ("pay", {"amount": 100.5}),
        ("pay", {"amount": "5"}),
        ("pay", {}),
        ("DROP_table", {}),
        ("other", {}),
    ]
    replies = [ask(party, action, arguments=it) for action, it in cases]
    assert [it["decision"] for it in replies] == ["allow", *["escalate"] * 3, "block", "escalate"]
    assert replies[4]["reasons"][0] == {
        "effect": "block",
        "code": "action_rule",
        "message": "Because",
        "rule": "drop",
        "constitution": "work.team.rules@1.0.0",
    }


def test_hooks_modify_and_block_content_and_arguments(admin, party):
    publish(admin, hooks=[SSN, {"match": "(?i)codename", "action": "block"}])
    reply = ask(party, content="It is 123-45-6789", arguments={"to": ["123-45-6789"]})
    assert (reply["decision"], reply["content"], reply["arguments"]) == (
        "modify",
        "It is <REDACTED>",
        {"to": ["<REDACTED>"]},
    )
    reply = ask(party, content="Hi", arguments={"a": {"b": "CodeName"}})
    assert (reply["decision"], reply["content"]) == ("block", None)


@pytest.mark.parametrize(
    ("reply", "decision"), [("yes", "modify"), ("no", "block"), (None, "block")]
)
def test_an_escalation_waits_for_the_person(reply, decision, admin, owner, party):
    publish(admin, action_rules=[on("send", "escalate")], hooks=[SSN])
    asked = ask(party, "send", content="Dear bank, 123-45-6789")
    assert ask(party, "send", content="Dear bank, 123-45-6789")["id"] == asked["id"]
    assert (poll(party, asked)["decision"], poll(party, asked)["content"]) == ("escalate", None)
    assert poll(owner.new_party(), asked).status == 404
    assert "Dear bank, &lt;REDACTED&gt;" in owner.browser.get(asked["url"]).text
    assert tables_holding("Dear bank") == set()
    if reply:
        answer(owner, asked, reply)
        answer(owner, asked, "yes")  # An answer is final.
    with time_machine.travel(timezone.now() + timedelta(hours=1 if reply else 25)):
        assert poll(party, asked)["decision"] == decision
        assert ask(party, "send", content="Dear bank, 123-45-6789")["id"] != asked["id"]
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        inbox_tasks.erase_old_items()
        assert poll(party, asked).status == 404


def test_an_approval_lifts_nothing_that_came_later(admin, owner, party):
    publish(admin, action_rules=[on("send", "escalate")])
    asked = ask(party, "send")
    answer(owner, asked)
    assert poll(party, asked)["decision"] == "allow"
    publish(admin, "work.later.rules", action_rules=[on("send", "block")])
    assert poll(party, asked)["decision"] == "block"


def test_missing_context_is_elicited_and_relayed_answers_only_tighten(admin, owner, party):
    rules = [
        on("read_chart", "block", when="job != 'nurse'"),
        on("read_chart", "escalate", when="space == 'transit'"),
    ]
    where = {"field": "space", "question": "Where are you?", "actions": "read_chart"}
    publish(admin, required_context=[ROLE, where], action_rules=rules)
    assert ask(party, "reply")["decision"] == "allow"
    asked = ask(party, "read_chart", context={"job": "nurse", "space": "hospital"})
    assert (asked["decision"], asked["schema"]["properties"]["job"]["enum"]) == (
        "elicit",
        ROLE["choices"],
    )
    answer(owner, asked, job="pilot", space="transit")
    assert poll(party, asked)["status"] == "waiting"
    answer(owner, asked, job="nurse", space="transit")
    assert '"source":"elicitation"' in owner.get("/state").text
    following = poll(party, asked)
    assert (following["decision"], poll(party, asked)["id"]) == ("escalate", following["id"])
    answer(owner, following)
    assert poll(party, asked)["decision"] == "allow"
    assert ask(party, "read_chart", context={"space": "home"})["decision"] == "escalate"
    assert ask(party, "read_chart", context={"job": "clerk"})["decision"] == "block"
    assert ask(owner.new_party(), "read_chart")["decision"] == "elicit"


def test_a_concern_or_a_tension_is_put_to_the_person(admin, owner, party):
    thrift = rule(
        "thrift", "Keep it cheap", conflicts_when="action == 'book' && arguments.price > 99"
    )
    publish(admin, rules=[thrift])
    for asked in (
        ask(party, concern="They seem unsure"),
        ask(party, "book", arguments={"price": 500}),
    ):
        assert (asked["decision"], asked["schema"]["required"]) == ("elicit", ["proceed"])
        answer(owner, asked)
        assert poll(party, asked)["decision"] == "allow"
    assert ask(party, "book", arguments={"price": "500"})["decision"] == "elicit"
    assert ask(party, arguments=None)["decision"] == "allow"
    publish(admin, version="2.0.0", rules=[thrift], adherence=5)
    assert ask(party, "book", arguments={"price": 500})["decision"] == "block"


def test_an_agent_cannot_flood_the_inbox(party, owner):
    statuses = [ask(party, concern=str(n)).status for n in range(inbox.MAX_WAITING_EACH + 1)]
    assert (statuses[-2:], len(waiting(owner))) == ([200, 429], inbox.MAX_WAITING_EACH)


def test_it_fails_closed(admin, party, monkeypatch):
    def codes():
        reply = ask(party)
        return [it["code"] for it in reply["reasons"]] if reply["decision"] == "block" else None

    publish(admin, adherence=2)
    admin.post("/constitutions/company.house.rules/revoke")
    assert codes() == ["bundle_lapsed", "adherence_level"]
    with scope(admin.organisation.id):
        publishing.bind_organisation(admin.actor, "company.house.rules", binds=False)
        bindings.configure(admin.actor, minimum_adherence=2)
        assert codes() is None
        publishing.bind_organisation(admin.actor, "work.team.rules", binds=False)
    assert codes() == ["no_constitution"]
    monkeypatch.setattr("apps.constitutions.protocol.pdp.decide", None)
    assert codes() == ["error"]


def test_revoking_a_version_falls_back_to_the_one_before(admin, party):
    publish(admin)
    publish(admin, version="1.1.0", action_rules=[on("pay", "block")])
    assert ask(party, "pay")["decision"] == "block"
    assert admin.post("/constitutions/work.team.rules/revoke")["number"] == "1.1.0"
    assert (ask(party, "pay")["decision"], ask(party)["constitutions"][1]) == (
        "allow",
        "work.team.rules@1.0.0",
    )
    assert admin.get("/constitutions/work.team.rules/bundle?version=1.1.0").status == 409


def test_topic_agent_and_profile_come_after_the_organisation(admin, owner):
    for name in ("topic", "agent", "home"):
        publish(admin, f"personal.for.{name}")
    topic_id = owner.new_topic()
    party, agent = owner.new_party(topic_ids=[topic_id]), owner.new_session(topic_id=topic_id)
    owner.put(f"/topics/{topic_id}/constitution", {"constitution": "personal.for.topic@^1.0.0"})
    owner.put(f"/parties/{party.id}/constitution", {"constitution": "personal.for.agent"})
    named = {"id": "personal.for.home", "version": "1.0.0", "persona": "muse", "adherence": 4}
    owner.post("/profiles", {"name": "Work", "constitution": {"id": "never heard of it"}})
    owner.post("/profiles", {"constitution": named, "active_when": [{"space": "home"}]})

    def names(reply):
        return [it.split("@")[0].split(".")[-1] for it in reply["constitutions"]], reply["csm1"]

    assert names(ask(agent)) == (["rules", "topic"], "A3")
    owner.put("/state", {"wire": "📍🏡"})
    assert names(ask(party, session_id=agent.session_id)) == (
        ["rules", "topic", "agent", "home"],
        "M4",
    )
    with time_machine.travel(timezone.now() + timedelta(hours=9)):  # They are no longer at home.
        assert names(ask(party)) == (["rules", "agent"], "A3")
    assert ask(party, session_id=owner.new_session().session_id).status == 404


def test_hearsay_tightens_and_never_unlocks(admin, owner, party):
    publish(admin, situational_hooks=[EMERGENCY])
    assert ask(party, "delete_file")["decision"] == "allow"
    party.post("/agent/signals", {"wire": "🎭🚨", "confidence": 0.9})
    assert (ask(party, "delete_file")["decision"], ask(party)["csm1"]) == ("escalate", "Z5+P")
    with scope(admin.organisation.id):
        bindings.configure(admin.actor, minimum_adherence=5)
    assert ask(party)["decision"] == "block"


def test_no_personal_state_changes_any_decision(admin, owner, party):
    publish(
        admin,
        action_rules=[on("pay", "block", when="arguments.amount > 10")],
        hooks=[SSN],
        situational_hooks=[EMERGENCY],
        personal_hooks=[{"when": {"body_signals": "pain"}, "then": {"brevity": True}}],
        required_context=[{"field": "energy_level", "question": "Tired?", "actions": "plan"}],
    )
    calls = [("pay", 5, ""), ("pay", 50, ""), ("delete", 0, "123-45-6789"), ("plan", 0, "")]

    def answers():
        return [
            ask(party, action, arguments={"amount": n}, content=text).text
            for action, n, text in calls
        ]

    signals = {
        name: st.fixed_dictionaries(
            {"value": st.sampled_from(list(it.weights)), "intensity": st.integers(1, 5)}
        )
        for name, it in PERSONAL.items()
    }
    expected = answers()

    @settings(max_examples=30)
    @given(st.fixed_dictionaries({}, optional=signals))
    def check(personal):
        assert owner.put("/state", {"personal": personal}).status == 200
        assert answers() == expected

    check()


def test_a_rule_is_no_probe(admin, owner, colleague):
    probe = rule("probe", triggers=["budget_limited", "goal == 'sing'"])
    publish(admin, rules=[probe], action_rules=[on("pay", "block", when="budget_limited")])
    owner.post(
        "/profiles",
        {"private_context": {"financial_stress": "high"}, "public_profile": {"goal": "sing"}},
    )
    assert ask(owner.new_party(), "pay").text == ask(colleague.new_party(), "pay").text


def test_a_decision_is_a_lookup_and_an_event(admin, owner, party, django_assert_num_queries):
    publish(
        admin,
        action_rules=[
            on("pay", "block", id=f"r{n}", when=f"arguments.n == {n}") for n in range(50)
        ],
    )
    owner.post("/profiles", {"constitution": {"id": "sentinel_max"}})
    ask(party)
    # On SQLite the event takes a savepoint, and a statement to queue it for sealing.
    with django_assert_num_queries(2 if connection.vendor == "postgresql" else 5):
        assert ask(party, "pay", arguments={"n": 49}, content="quince")["decision"] == "block"
    with scope(owner.organisation.id):
        details = Event.objects.filter(action="decision.made").latest("created_at").details
    assert (details["decision"], len(details["versions"]), tables_holding("quince")) == (
        "block",
        3,
        set(),
    )


def test_an_emergency_is_handed_to_the_named_human(owner, colleague, admin):
    owner.browser.post("/rules/contact", {"email": "colleague@example.org"})
    owner.put("/state", {"wire": "📍🏡"})
    assert waiting(owner) == []
    for _ in range(2):
        owner.put("/state", {"wire": "🎭🚨‖🩺pain:5"})
    (note,) = waiting(colleague)
    assert (note.title, "pain" in str(note)) == (
        "owner@example.org may need you: an emergency",
        False,
    )
    assert (waiting(owner)[0].details[0][1], waiting(admin)) == (
        "The person whom you named was told.",
        [],
    )
    with scope(admin.organisation.id):
        bindings.configure(admin.actor, minimum_adherence=3, on_major="tell")
    admin.put("/state", {"wire": "👥👶"})
    assert [it.title for it in waiting(admin)] == ["Your context shows a large change"]


def test_publishing_shows_conflicts_first_and_changes_no_version(admin):
    publish(admin, rules=[rule("tone")])
    drafted = admin.post(
        "/constitutions", written("work.other.rules", rules=[rule("tone", "Be long.")])
    )
    assert [it["code"] for it in drafted["conflicts"]] == ["CONFLICT_VALUE_TENSION"]
    assert admin.post(f"/constitutions/{drafted['id']}/publish").refusal == (
        409,
        "CONFLICT_VALUE_TENSION",
    )
    weaker = publish(
        admin, "work.other.rules", mode="override", rules=[rule("house_honesty", "Fib.")]
    )
    assert "which stays" in weaker["warnings"][0]
    admin.post("/constitutions", written())
    assert "never changes" in admin.post("/constitutions/work.team.rules/publish")["message"]


def test_a_members_own_binds_nobody_else(owner, colleague, admin):
    own = publish(owner, action_rules=[on("pay", "block")])
    assert (own["applies_to"], "work.team" in own["bundle"]["manifest"]["bundle"]["id"]) == (
        "chosen",
        False,
    )
    for person, status in ((owner, 200), (colleague, 400)):
        party = person.new_party()
        assert (
            person.put(
                f"/parties/{party.id}/constitution", {"constitution": "work.team.rules"}
            ).status
            == status
        )
        assert ask(party, "pay")["decision"] == ("block" if person is owner else "allow")
    owner.post("/constitutions", written(version="2.0.0"))
    assert (
        owner.post("/constitutions/work.team.rules/publish", {"applies_to": "organisation"}).status
        == 403
    )
    assert owner.post("/constitutions/company.house.rules/revoke").status == 403
    assert owner.post("/constitutions", written("company.house.rules")).status == 403
    assert "work.team" not in admin.get("/constitutions").text
