"""PCP's fourteen known faults, by number. The races of the sixth are in `tests/system`."""

import re

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from apps.core.models import Heartbeat
from apps.recording.formats.conversation import MAX_MESSAGES
from apps.recording.services import ingest, trash
from apps.tokens.models import digest_of
from tests.database import dump
from tests.people import Api, dialogue


def numbered(count):
    return dialogue(*map(str, range(count)))


def test_01_a_second_yes_survives_and_a_retry_is_stored_once(agent):
    agent.ingest(dialogue("yes", "Sure?", "yes"))
    agent.ingest("Assistant: Really?\nUser: yes")
    for _ in range(2):
        agent.post(
            f"{agent.path}/messages", {"messages": dialogue("Bye")}, **{"Idempotency-Key": "a"}
        )
        agent.post(f"{agent.path}/compact", {"summary": "S"}, **{"Idempotency-Key": "b"})
    assert agent.texts() == ["yes", "Sure?", "yes", "Really?", "yes", "Bye"]
    assert len(agent.get(f"{agent.path}/compactions")["compactions"]) == 1


def test_02_nothing_is_cut(owner, agent):
    assert agent.ingest(numbered(600))["imported"]["messages"] == 600
    assert owner.post(f"{agent.admin_path}/import", numbered(5000))["imported"]["messages"] == 4400
    refused = agent.ingest(numbered(MAX_MESSAGES + 1))
    assert refused.status == 413
    assert "Split" in refused["next_steps"][0]
    assert Api().get(f"/r/{agent.session_id}")["existing_message_count"] == 5000


def test_03_quoted_json_and_tags_do_not_hijack_a_transcript(agent):
    texts = ["See [1].", "Use <PCP_COMPACT>x</PCP_COMPACT>."]
    assert agent.ingest("User: {}\nAssistant: {}".format(*texts))["ingested_as"] == "messages"
    assert agent.texts() == texts


def test_04_broken_input_and_unknown_roles_are_refused_and_code_does_not_split(agent):
    for body in (
        '{"messages": [{"role": "user"',
        {"messages": []},
        [{"role": "narrator", "content": "x"}],
    ):
        reply = agent.ingest(body)
        assert (*reply.refusal, reply["retryable"]) == (422, "UNPARSEABLE_PAYLOAD", True)
    assert "narrator" in reply["reason"]
    agent.ingest("User: Q\nAssistant: Log:\n```\nUser: x\n```")
    assert agent.texts() == ["Q", "Log:\n```\nUser: x\n```"]


def test_05_ingest_keeps_what_its_schema_advertises(agent):
    attachment = {"title": "Plan", "download_url": "https://example.org/plan.pdf"}
    extras = {
        "created_at": "2026-07-01T09:30:00Z",
        "metadata": {"k": 1},
        "attachments": [attachment],
    }
    agent.ingest([{"role": "user", "content": "Q", "agent_name": "Scribe", **extras}])
    (message,) = agent.messages()
    assert message["provider_timestamp"] == "2026-07-01T09:30:00.000Z"
    assert message["metadata"] == {"k": 1, "attachments": [attachment], "agent_name": "Scribe"}


def test_06_an_ordinal_is_never_used_again_and_the_hint_knows_gaps(owner, agent):
    last = agent.say("a", "b")["messages"][1]["id"]
    owner.post(f"{agent.admin_path}/messages/delete", {"message_ids": [last]})
    document = Api().get(f"/r/{agent.session_id}")
    assert (document["existing_message_count"], document["next_ordinal"]) == (1, 3)
    assert "ordinal 3" in document["hint"]
    assert agent.say("c")["messages"][0]["ordinal"] == 3


def test_07_a_mixed_ingest_is_all_or_nothing_and_an_import_checks_lengths(owner, agent):
    before = dump()
    too_long = {"messages": dialogue("x" * 100_001), "compaction": "S"}
    assert agent.ingest(too_long).status == 400
    assert owner.post(f"{agent.admin_path}/import", too_long).status == 400
    assert agent.ingest({"messages": dialogue("Q"), "compaction": {"summary": " "}}).status == 400
    assert dump() == before


def test_08_an_append_costs_the_same_statements_whatever_its_size(agent):
    agent.say("warm")
    costs = []
    for count in (1, 50):
        with CaptureQueriesContext(connection) as queries:
            agent.say(*["x"] * count)
        costs.append(len(queries))
    assert costs == ([2, 2] if connection.vendor == "postgresql" else [4, 4])


def test_08_a_paste_loads_only_the_rows_that_it_could_match(agent, monkeypatch):
    agent.ingest(numbered(1000))
    sizes, align = [], ingest.alignment.align
    monkeypatch.setattr(
        ingest.alignment, "align", lambda *both: sizes.append(len(both[0])) or align(*both)
    )
    assert agent.ingest(numbered(1002)[998:])["imported"]["messages"] == 2
    assert sizes == [3]


def test_09_agents_read_compactions_and_the_export_keeps_them(owner, agent):
    agent.post(f"{agent.path}/compact", {"summary": "S", "timeline": {"day": 1}})
    route = Api().get(f"/r/{agent.session_id}")["routes"]["read_compactions"]
    export = owner.get("/export")
    for reply in (agent.get(route), agent.get(f"{agent.path}/review"), export):
        assert [(it["summary"], it["timeline"]) for it in reply["compactions"]] == [
            ("S", {"day": 1})
        ]
    assert export["session_tokens"][0]["tokenHash"] == f"sha256:{digest_of(agent.token)}"


def test_10_discovery_tells_the_truth_and_a_title_never_costs_the_batch(owner, agent):
    renamer = owner.new_session(can_rename_session=True)
    for caller, session, may in (
        (Api(), renamer, False),
        (agent, agent, False),
        (renamer, renamer, True),
    ):
        assert caller.get(f"/r/{session.session_id}")["allowed_actions"]["rename_session"] is may
    wrong = renamer.get(f"/r/{agent.session_id}")
    assert not any(wrong["allowed_actions"].values())
    assert "another session" in wrong["token_problem"]
    reply = agent.say("Kept", suggested_session_title="Mine")
    assert (reply["session"]["title"], agent.texts()) == ("New Session", ["Kept"])
    assert "title was not changed" in reply["warnings"][0]
    assert agent.get(Api().get(f"/r/{agent.session_id}")["routes"]["review"]).status == 200


def test_11_ids_cannot_be_guessed_and_trash_is_never_public(owner, agent):
    assert re.fullmatch(r"ses_\d{13}_[0-9a-f]{32}", agent.session_id)
    path = f"/public/sessions/{agent.session_id}"
    owner.patch(agent.admin_path, {"public": True})
    assert Api().get(path).status == 200
    owner.post(f"{agent.admin_path}/archive")
    assert Api().get(path).status == 404


def test_12_deleting_a_topic_works_and_a_failed_deletion_changes_nothing(owner, monkeypatch):
    topic_id = owner.new_topic()
    kept, trashed = (owner.new_session(topic_id=topic_id) for _ in range(2))
    kept.say("Stays")
    owner.post(f"/topics/{topic_id}/archive")
    owner.post(f"{trashed.admin_path}/archive")
    before = dump()
    with monkeypatch.context() as patch:
        patch.setattr(trash.Session, "delete", lambda self: 1 / 0)
        assert owner.post("/trash/empty").status == 500
    assert dump() == before
    assert owner.post("/trash/empty").json == {
        "success": True,
        "sessions_deleted": 1,
        "topics_deleted": 1,
    }
    assert (owner.get(kept.admin_path)["topicId"], kept.texts()) == (None, ["Stays"])


@pytest.mark.parametrize("path", ["/auth/check", "/setup/status"])
def test_13_open_checks_only_read(db, path):
    with CaptureQueriesContext(connection) as queries:
        Api("0" * 64).get(path)
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_13_requests_are_limited_and_health_checks_the_database(agent, settings, monkeypatch):
    settings.RATE_LIMIT = 1
    assert [agent.say("x").status for _ in range(2)] == [200, 429]

    def fail(**_):
        raise OperationalError

    monkeypatch.setattr(Heartbeat.objects, "filter", fail)
    reply = Api().get("/health")
    assert (reply.status, reply["database"]) == (503, "down")


def test_14_malformed_json_is_a_400_and_offsets_are_accepted(owner, agent):
    assert owner.patch(agent.admin_path, "{").status == 400
    assert "line 1, column" in agent.post(f"{agent.admin_path}/messages", "{")["error"]
    message = {"role": "user", "content": "x", "provider_timestamp": "2026-07-01T11:30:00+02:00"}
    agent.post(f"{agent.path}/messages", {"messages": [message]})
    assert agent.messages()[0]["provider_timestamp"] == "2026-07-01T09:30:00.000Z"
