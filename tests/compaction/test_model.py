"""Against a server of our own that speaks the chat completions format."""

import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.utils import timezone

from apps.compaction.models import Progress
from apps.compaction.services import rewriting, schedule
from tests.compaction.test_compacting import compactions, record_chat
from tests.database import tables_holding

NOTES = {
    "summary": [{"text": "A retreat in Utrecht.", "ordinals": [3, 1]}],
    "decisions": [{"text": "It is held\nfrom 21 September.", "ordinals": [5]}],
}
pytestmark = pytest.mark.usefixtures("in_scope")


def completion(content):
    return 200, {}, {"choices": [{"message": {"role": "assistant", "content": content}}]}


GOOD = completion(f"```json\n{json.dumps(NOTES)}\n```")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.asked.append((self.path, self.headers["Authorization"], body))
        answer = self.server.answers.pop(0)
        if answer == "slow":
            return time.sleep(0.5)
        status, headers, document = answer
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        return self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(settings, owner):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers = [], [GOOD]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings.COMPACTION_URL = f"http://127.0.0.1:{server.server_port}/v1"
        settings.COMPACTION_MODEL, settings.COMPACTION_KEY = "small-1", "key"
        assert owner.put("/compaction-settings", {"use_model": True})["use_model"]
        yield server
        server.shutdown()


def extract(agent):
    record_chat(agent)
    agent.post(f"{agent.path}/compaction-requests")
    schedule.work_on(schedule.wanted(), seconds=60)


def attempt(agent):
    """Gives how long the next attempt is put off, if there is to be one."""
    Progress.objects.exclude(model_due_at=None).update(model_due_at=timezone.now())
    if rewriting.claim(agent.session_id):
        rewriting.rewrite(agent.session_id)
    due_at = Progress.objects.get().model_due_at
    return due_at and due_at - timezone.now()


@pytest.mark.django_db(transaction=True)
def test_the_models_compaction_replaces_the_extract(endpoint, owner):
    agent = owner.new_session(mode="exact")
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    extract(agent)
    agent.say(f"We must use the token {secret} for bookings.")
    agent.post(f"{agent.path}/compaction-requests")
    schedule.work_on(schedule.wanted(), seconds=60)
    for thread in schedule.call_model():
        thread.join()
    (made,) = compactions(agent)
    assert (made["base_model"], made["summary"]) == ("small-1", "A retreat in Utrecht. [#1, #3]")
    assert made["decisions"] == ["It is held from 21 September. [#5]"]
    assert list(made["metadata"]["message_ids"]) == ["1", "3", "5"]
    ((path, key, body),) = endpoint.asked
    assert (path, key) == ("/v1/chat/completions", "Bearer key")
    assert "for bookings" in body
    assert secret not in body
    assert schedule.call_model() == []


@pytest.mark.parametrize("why", ["never agreed", "stopped since", "another endpoint"])
def test_nothing_is_sent_without_the_persons_word(endpoint, owner, agent, settings, why):
    if why == "never agreed":
        owner.put("/compaction-settings", {"use_model": False})
    extract(agent)
    if why == "stopped since":
        owner.browser.post("/settings/compaction", {"use": "no"})
    if why == "another endpoint":
        settings.COMPACTION_URL += "beta"
    assert attempt(agent) is None
    assert endpoint.asked == []
    assert "Nothing is sent." in owner.browser.get("/settings").text


def test_a_429_is_tried_again_when_the_endpoint_says(endpoint, agent):
    endpoint.answers = [(429, {"Retry-After": "90"}, {}), GOOD]
    extract(agent)
    assert attempt(agent) > timedelta(seconds=80)
    assert compactions(agent)[0]["base_model"] == "extractive"
    assert attempt(agent) is None
    assert compactions(agent)[0]["base_model"] == "small-1"


@pytest.mark.parametrize(
    ("answer", "attempts", "cause"),
    [
        ("slow", 3, "It took too long"),
        ((429, {}, {}), 3, "It answered 429"),
        ((200, {}, {"choices": []}), 3, "malformed"),
        (completion('{"summary": [{"text": "Cut'), 3, "malformed"),
        (completion(json.dumps({"summary": [{"text": "So", "ordinals": [99]}]})), 3, "not given"),
        (completion("x" * 300_000), 3, "too long"),
        ((401, {}, {}), 1, "It answered 401"),
        ((307, {"Location": "/elsewhere"}, {}), 1, "It answered 307"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_failures_are_retried_then_reported_and_the_extract_stays(
    endpoint, owner, agent, settings, answer, attempts, cause
):
    if answer == "slow":
        settings.COMPACTION_SECONDS = 0.1
    endpoint.answers = [answer] * 3
    extract(agent)
    assert [bool(attempt(agent)) for _ in range(attempts)] == [True] * (attempts - 1) + [False]
    assert [it["base_model"] for it in compactions(agent)] == ["extractive"]
    (notice,) = owner.browser.get("/inbox").context["rows"]
    assert cause in owner.browser.get(f"/inbox/{notice[0].id}").text


def test_an_answer_about_text_that_was_deleted_meanwhile_is_dropped(
    endpoint, owner, agent, monkeypatch
):
    extract(agent)
    asking = rewriting.model.ask

    def ask(*arguments):
        ids = [it["id"] for it in agent.messages() if "Utrecht" in it["content"]]
        owner.post(f"{agent.admin_path}/messages/delete", {"message_ids": ids})
        return asking(*arguments)

    monkeypatch.setattr(rewriting.model, "ask", ask)
    attempt(agent)
    assert len(endpoint.asked) == 1
    assert tables_holding("Utrecht") == set()
