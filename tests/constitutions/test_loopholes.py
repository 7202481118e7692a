"""Ways in which a rule could be got round, or could stop everything by surprise."""

import pytest
from django.core.management import call_command

from apps.accounts.sign_up import sign_up
from apps.constitutions.models import Constitution, SigningKey
from apps.constitutions.services import publishing, signing
from apps.core.errors import Conflict
from apps.core.keys import DecryptionError
from apps.recording.services import topics
from apps.tenants.scope import scope
from tests.constitutions.helpers import SSN, ask, on, publish, rule, written
from tests.constitutions.test_decisions import ROLE, answer, poll

NUMBER = "123-45-6789"


def activating(name):
    return [{"when": {"occasion": "emergency"}, "then": {"activate_creeds": [name]}}]


@pytest.fixture
def strictly_bound(admin, owner):
    """An agent under the strict second version of a constitution, and a topic that it was given."""
    publish(admin, "personal.own.rules", rules=[rule("tone", "Old")])
    strict = {"rules": [rule("tone", "New")], "action_rules": [on("pay", "block")], "hooks": [SSN]}
    publish(admin, "personal.own.rules", version="2.0.0", **strict)
    topic_id = owner.new_topic()
    party = owner.new_party(topic_ids=[topic_id])
    owner.put(f"/parties/{party.id}/constitution", {"constitution": "personal.own.rules@2.0.0"})
    return party, topic_id


def test_naming_a_session_swaps_in_no_laxer_version(strictly_bound, owner):
    party, topic_id = strictly_bound
    owner.put(f"/topics/{topic_id}/constitution", {"constitution": "personal.own.rules@1.0.0"})
    session = owner.new_session(topic_id=topic_id)
    replies = [ask(party, it, session_id=session.session_id) for it in ("pay", "reply")]
    assert [it["decision"] for it in replies] == ["block", "allow"]
    assert len(replies[1]["constitutions"]) == 3
    type(session)(session.session_id, party.token).say(NUMBER)
    assert session.texts() == ["<REDACTED>"]


def test_an_agents_hooks_hold_for_a_title_in_anothers_session(strictly_bound, owner):
    party, topic_id = strictly_bound
    session = owner.new_session(topic_id=topic_id)
    reply = party.post(f"{session.path}/ingest", {"messages": ["Hi"], "session_title": NUMBER})
    assert reply["session"]["title"] == "<REDACTED>"


def test_reporting_a_situation_swaps_in_no_laxer_version(strictly_bound, admin):
    party, _ = strictly_bound
    publish(admin, situational_hooks=activating("personal.own.rules@1.0.0"))
    party.post("/agent/signals", {"wire": "🎭🚨", "confidence": 0.9})
    reply = ask(party, content=NUMBER)
    assert (reply["content"], len(reply["constitutions"])) == ("<REDACTED>", 4)


def test_the_organisations_version_is_the_only_one(admin, owner):
    publish(admin, action_rules=[on("pay", "block")])
    publish(admin, version="2.0.0")
    owner.post("/profiles", {"constitution": {"id": "work.team.rules", "version": "1.0.0"}})
    assert ask(owner.new_party(), "pay")["constitutions"][1:] == ["work.team.rules@2.0.0"]


@pytest.mark.parametrize(("job", "decision"), [("clerk", "block"), ("nurse", "modify")])
def test_a_redaction_hides_nothing_from_a_rule_that_waited(job, decision, admin, owner):
    guard = on("read_chart", "block", when="job != 'nurse' && content.contains('123')")
    publish(admin, required_context=[ROLE], action_rules=[guard], hooks=[SSN])
    party = owner.new_party()
    asked = ask(party, "read_chart", content=NUMBER)
    answer(owner, asked, job=job)
    polled = poll(party, asked)
    assert (polled["decision"], polled["reasons"][-1]["code"]) == ("block", "ask_again")
    assert ask(party, "read_chart", content=NUMBER)["decision"] == decision


def test_an_answer_about_context_approves_no_tension(admin, owner):
    thrift = rule("thrift", conflicts_when="budget_limited")
    publish(admin, required_context=[ROLE], rules=[thrift])
    party = owner.new_party()
    assert ask(party)["decision"] == "allow"
    asked = ask(party, "read_chart", context={"budget_limited": True})
    answer(owner, asked, job="nurse")
    following = poll(party, asked)
    assert following["decision"] == "elicit"
    answer(owner, following)
    assert poll(party, asked)["decision"] == "allow"


def test_nobody_below_rewords_the_organisations_question(admin, owner):
    publish(admin, required_context=[ROLE])
    publish(owner, "personal.own.rules", required_context=[ROLE | {"choices": ["pilot"]}])
    owner.post("/profiles", {"constitution": {"id": "personal.own.rules"}})
    form = ask(owner.new_party(), "read_chart")["schema"]
    assert form["properties"]["job"]["enum"] == ROLE["choices"]


def test_a_pre_release_does_not_stop_the_organisation(admin, agent):
    admin.post("/constitutions", written(version="1.0.0-beta"))
    assert admin.post("/constitutions/work.team.rules/publish").status == 409
    assert ask(agent)["decision"] == "allow"
    chosen = publish(admin, version="1.0.0-beta", applies_to="chosen")
    assert "only where" in chosen["warnings"][0]


def test_a_conflict_that_waits_for_an_emergency_is_shown_first(admin):
    publish(admin, "work.urgent.rules", "chosen", rules=[rule("tone", "Be quick.")])
    ours = written(rules=[rule("tone")], situational_hooks=activating("work.urgent.rules"))
    found = admin.post("/constitutions", ours)["conflicts"]
    assert [it["code"] for it in found] == ["CONFLICT_VALUE_TENSION"]


def test_a_hook_binds_nobody_while_its_creed_is_missing(admin):
    publish(admin, "work.urgent.rules", "chosen")
    publish(admin, applies_to="chosen", situational_hooks=activating("work.urgent.rules"))
    with scope(admin.organisation.id):
        Constitution.objects.filter(name="work.urgent.rules").delete()  # As after an import.
        with pytest.raises(Conflict, match="not published"):
            publishing.bind_organisation(admin.actor, "work.team.rules", binds=True)


def test_hooks_read_a_title_as_it_is_stored(admin, owner):
    publish(admin, hooks=[{"match": "blue heron", "action": "redact"}])
    with scope(owner.organisation.id):
        assert topics.create(owner.actor, title="blue \n heron").title == "<REDACTED>"


def test_a_process_that_missed_a_rotation_wraps_no_key(admin, settings, monkeypatch):
    settings.SIGN_UP_OPEN, new = True, "the new secret, which is long enough"
    monkeypatch.setenv("PCP_NEW_INSTANCE_SECRET", new)
    call_command("rotate_secret")

    def rotate():
        with scope(admin.organisation.id):
            signing.rotate(admin.actor, SigningKey.objects.get(role="issuer").id)

    makers = [rotate, lambda: sign_up("new@example.org", None)]
    for make in makers:
        with pytest.raises(DecryptionError):
            make()
    settings.SECRET_KEY = new
    for make in makers:
        make()
