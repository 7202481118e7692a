import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection

from apps.recording.services import messages
from apps.tokens.models import RememberedAnswer
from apps.tokens.tasks import forget_old_answers
from tests.database import tables_holding
from tests.people import Agent, dialogue

KEY = {"Idempotency-Key": "attempt-1"}
BODY = {"messages": dialogue("Hello")}


def send(agent, body=BODY):
    return agent.post(f"{agent.path}/messages", body, **KEY)


def test_bodies_compare_as_json_values(agent):
    first = send(agent)
    reordered = json.dumps({"messages": [{"content": "Hello", "role": "user"}]}, indent=2)
    assert send(agent, reordered).text == first.text
    assert "Idempotent-Replayed" not in first.headers
    assert agent.texts() == ["Hello"]


def test_a_key_cannot_be_used_for_another_body_or_route(agent):
    send(agent)
    assert send(agent, {"messages": dialogue("Other")}).refusal == (422, "idempotency_conflict")
    assert agent.ingest(BODY, **KEY).refusal == (422, "idempotency_conflict")
    assert agent.texts() == ["Hello"]


def test_a_large_retry_is_answered_without_doing_the_work_again(agent, monkeypatch):
    body = {"messages": dialogue("x" * 60_000)}
    first = send(agent, body)
    monkeypatch.delattr(messages, "append")
    assert send(agent, body).text == first.text


def test_a_key_belongs_to_one_token(owner, agent):
    second = Agent(agent.session_id, owner.post(f"{agent.admin_path}/tokens")["access_token"])
    send(agent)
    send(second)
    assert agent.texts() == ["Hello", "Hello"]


def test_a_refusal_does_not_use_the_key_up(agent):
    assert send(agent, {"messages": []}).status == 400
    assert send(agent).status == 200


def test_a_retry_learns_that_it_was_stored_even_after_the_session_is_trashed(owner, agent):
    first = send(agent)
    owner.post(f"{agent.admin_path}/archive")
    assert send(agent).text == first.text


def test_a_replay_needs_a_live_token(owner, agent):
    send(agent)
    owner.delete(f"/tokens/{agent.token_id}")
    assert send(agent).refusal == (401, "TOKEN_REVOKED")


def test_a_remembered_answer_holds_no_secret_in_the_clear(owner, agent):
    minted = owner.post(f"{agent.admin_path}/tokens", **KEY)
    assert not tables_holding(minted["access_token"])
    assert not tables_holding(KEY["Idempotency-Key"])
    assert owner.post(f"{agent.admin_path}/tokens", **KEY)["token"] == minted["token"]


def test_a_key_has_at_most_255_characters(owner):
    assert owner.post("/topics", **{"Idempotency-Key": "k" * 255}).status == 200
    assert owner.post("/topics", **{"Idempotency-Key": "k" * 256}).status == 400


def test_answers_are_kept_for_a_day(agent, in_scope, time_machine):
    time_machine.move_to(send(agent)["session"]["last_message_at"])
    for hours, kept in ((23, 1), (2, 0)):
        time_machine.shift(hours * 3600)
        forget_old_answers()
        assert RememberedAnswer.objects.count() == kept


@pytest.mark.django_db(transaction=True)
def test_a_retry_that_overlaps_the_first_attempt_is_told_to_wait(agent, monkeypatch):
    started, finish, append = Event(), Event(), messages.append

    def slow_append(*arguments, **options):
        started.set()
        finish.wait(30)
        return append(*arguments, **options)

    monkeypatch.setattr(messages, "append", slow_append)
    agent.messages()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(send, agent)
        started.wait(30)
        overlapping = send(agent)
        finish.set()
        pool.submit(lambda: connection.close())
    assert overlapping.refusal == (409, "idempotency_in_flight")
    assert overlapping.headers["Retry-After"] == "1"
    assert send(agent).text == first.result().text
