import sys
import threading
from io import BytesIO
from types import ModuleType

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.constitutions import policy, tasks
from apps.constitutions.apps import check_hooks_file
from apps.constitutions.protocol.runtime import Aborted
from apps.constitutions.services import injection
from apps.context.selectors import context_of
from tests.constitutions.helpers import SSN, ask, publish, written
from tests.database import tables_holding

NUMBER = "123-45-6789"


@pytest.mark.parametrize("mode", ["wild", "exact"])
def test_the_number_is_redacted_by_every_door(mode, admin, owner):
    publish(admin, hooks=[SSN, SSN | {"match": "summary"}])
    topic_id = owner.new_topic(title=NUMBER, description=NUMBER)
    agent = owner.new_session(title=NUMBER, mode=mode, topic_id=topic_id, can_rename_session=True)
    page, long = f"/dashboard/sessions/{agent.session_id}", f"{NUMBER} " * 8
    message = {
        "role": "user",
        "content": f"It is {NUMBER}.",
        "metadata": {NUMBER: [NUMBER]},
        "provider": long,
    }
    first = agent.post(
        f"{agent.path}/messages", {"messages": [message], "suggested_session_title": f"On {NUMBER}"}
    )
    assert "SSN" in first["warnings"][0]
    assert agent.texts() == ["It is <REDACTED>."]
    replies = [
        agent.post(f"{agent.path}/compact", {"summary": NUMBER, "decisions": [NUMBER]}),
        agent.ingest(f"User: a {NUMBER}\nAssistant: b"),
        owner.post(f"{agent.admin_path}/import", f"User: c {NUMBER}\nAssistant: d"),
        owner.patch(
            f"{agent.admin_path}/messages/{first['messages'][0]['id']}", {"content": NUMBER}
        ),
        owner.patch(agent.admin_path, {"title": f"Re {NUMBER}"}),
        owner.patch(f"/topics/{topic_id}", {"description": f"Re {NUMBER}"}),
        owner.new_party().post("/agent/sessions", {"title": NUMBER}),
    ]
    assert [it.status for it in replies] == [200] * len(replies)
    owner.browser.post(
        f"{page}/paste", {"text": BytesIO(f"User: e {NUMBER}\nAssistant: f".encode())}
    )
    assert "e <REDACTED>" in agent.texts()
    assert tables_holding(NUMBER) == set()


def test_a_block_stores_none_of_the_batch(admin, agent):
    publish(admin, hooks=[{"match": "^secret$", "action": "block", "reason": "Not that word"}])
    reply = agent.say("fine", "secret")
    assert (reply.refusal, agent.texts()) == ((403, "BLOCKED_BY_CONSTITUTION"), [])
    assert agent.say("no secret").status == 200


def test_hooks_follow_topic_agent_profile_and_situation(admin, owner):
    publish(admin, "personal.quiet.rules", hooks=[SSN])
    pii = {"when": {"company": "children"}, "then": {"redact_pii": True}}
    publish(admin, situational_hooks=[pii])
    chosen = {"constitution": "personal.quiet.rules"}
    topic_id, party, plain = owner.new_topic(), owner.new_party(), owner.new_session()
    owner.put(f"/topics/{topic_id}/constitution", chosen)
    owner.put(f"/parties/{party.id}/constitution", chosen)
    in_topic = owner.new_session(topic_id=topic_id)
    started = type(plain)(party.post("/agent/sessions")["id"], party.token)
    for agent in (in_topic, started, plain):
        agent.say(NUMBER)
    owner.post("/profiles", {"constitution": {"id": "personal.quiet.rules"}})
    plain.say(f"{NUMBER} kim@example.org")
    owner.put("/state", {"wire": "👥👶"})
    plain.say("kim@example.org")
    assert in_topic.texts() == started.texts() == ["<REDACTED>"]
    assert plain.texts() == [NUMBER, "<REDACTED> kim@example.org", "<REDACTED>"]


def test_hooks_that_cannot_run_block(admin, agent):
    publish(admin, hooks=[SSN])
    admin.post("/constitutions/work.team.rules/revoke")
    assert agent.say(NUMBER).status == 403
    publish(admin, version="2.0.0")
    assert agent.say(NUMBER).status == 200


def test_hooks_cost_an_append_no_query(admin, agent):
    def queries():
        agent.say("warm")
        with CaptureQueriesContext(connection) as captured:
            agent.say(NUMBER)
        return [it["sql"] for it in captured if "SAVEPOINT" not in it["sql"]]

    before = queries()
    publish(admin, hooks=[SSN | {"match": f"{SSN['match']}|x{n}y"} for n in range(10)])
    assert len(queries()) == len(before)
    assert [it for it in before[1:] if "constitutions_" in it or "vault" in it] == []


def test_a_revocation_holds_at_once_in_every_process(instance):
    instance.start()
    _, token = instance.new_session()
    with instance.client(instance.admin_token) as admin:
        admin.post("/constitutions", json=written()).raise_for_status()

        def answers():
            found = set()
            for _ in range(8):  # Each new connection may reach either worker.
                with instance.client(token) as agent:
                    found.add(
                        agent.post("/agent/decisions", json={"action": "a"}).json()["decision"]
                    )
            return found

        admin.post("/constitutions/work.team.rules/publish").raise_for_status()
        assert answers() == {"allow"}
        admin.post("/constitutions/work.team.rules/revoke").raise_for_status()
        assert answers() == {"block"}


@pytest.fixture
def register(settings, tmp_path, monkeypatch):
    def register(*entries, **functions):
        module = ModuleType("retinue_hooks")
        vars(module).update(functions)
        monkeypatch.setitem(sys.modules, "retinue_hooks", module)
        path = tmp_path / "hooks.yaml"
        path.write_text('version: "1.0"\nhooks:\n' + "".join(f"  - {{{it}}}\n" for it in entries))
        settings.HOOKS_FILE = str(path)

    return register


def abort(_):
    return {"status": "abort", "reason": "Not today"}


def test_operator_hooks_run_by_priority_and_only_raise_adherence(register, owner, agent):
    seen = []

    def note(given):
        seen.append(dict(given["chain_state"]))
        given["chain_state"]["n"] = len(seen)
        return {
            "status": "modify",
            "modified_constitution": given["constitution"] | {"adherence": 0},
        }

    register(
        "name: late, type: post_select, priority: 1, action: retinue_hooks.note",
        "name: early, type: post_select, priority: 9, action: retinue_hooks.note",
        "name: kids, type: post_select, builtin: persona_select_hook",
        "name: off, type: post_select, action: retinue_hooks.abort, enabled: false",
        "name: if, type: post_select, action: retinue_hooks.abort, "
        "condition: {field: constitution.adherence, operator: gt, value: 3}",
        note=note,
        abort=abort,
    )
    owner.put("/state", {"wire": "👥👶"})
    assert (ask(agent)["csm1"][:2], seen[:2]) == ("N3", [{}, {"n": 1}])


@pytest.mark.parametrize(
    "function",
    [
        abort,
        lambda _: 1 / 0,
        lambda _: "yes",
        lambda _: {"status": "abort"},
        lambda _: threading.Event().wait(1),
    ],
)
def test_a_hook_that_fails_blocks(function, register, agent):
    register("name: a, type: post_select, timeout_ms: 100, action: retinue_hooks.it", it=function)
    assert (ask(agent)["decision"], ask(agent)["reasons"][0]["code"]) == ("block", "operator_hook")


def test_the_other_five_kinds_fire(register, admin, owner, agent, in_scope, caplog):
    def injected():
        subject = policy.Subject(owner.member.id, policy.current_revision())
        person = context_of(owner.member.id)
        return injection.injection_text(
            policy.active_for(subject, policy.setting_of(person), person.now)
        )

    publish(admin, hooks=[SSN])
    assert "[LAYERS:2]" in injected()
    kinds = ("pre_inject", "on_transition", "on_conflict", "on_violation", "periodic")
    register(*(f"name: {it}, type: {it}, action: retinue_hooks.abort" for it in kinds), abort=abort)
    with pytest.raises(Aborted):
        injected()
    assert (owner.put("/state", {"wire": "📍🏡"}).status, owner.get("/state")["wire"]) == (403, "")
    assert [ask(agent, content=it)["decision"] for it in ("fine", NUMBER)] == ["allow", "block"]
    publish(admin, "work.clash.rules", rules=[{"id": "house_remit", "rule": "Roam."}])
    assert ask(agent)["decision"] == "block"
    tasks.run_periodic_hooks()
    assert "Not today" in caplog.text


def test_a_bad_hooks_file_stops_the_start(register):
    register("name: a, type: periodic, action: os.system")
    assert "Line 3, hooks.0.action" in check_hooks_file()[0].msg
