import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.database import tables_holding
from tests.people import dialogue

HTMX = {"HX-Request": "true"}


def parts(agent):
    return f"/dashboard/sessions/{agent.session_id}"


def shown(response):
    return re.findall(r'<article [^>]*id="(\w+)"', response.text)


def link(response, label):
    found = re.search(rf'hx-get="([^"]+)"[^>]*>{label}<', response.text)
    return found and unescape(found[1])


def paste(owner, agent, text, step="paste", **fields):
    upload = SimpleUploadedFile("paste.txt", text if isinstance(text, bytes) else text.encode())
    return owner.browser.post(f"{parts(agent)}/{step}", {"text": upload, **fields}, headers=HTMX)


def grow(owner, colleague, agent, count):
    for number in range(count):
        topic_id = owner.new_topic()
        owner.new_session(topic_id=topic_id)
        owner.post(f"{owner.new_session().admin_path}/archive")
        owner.post(f"/topics/{owner.new_topic()}/archive")
        colleague.patch(f"/topics/{colleague.new_topic()}", {"shared": True})
        owner.post("/tokens")
        owner.post(f"{agent.admin_path}/tokens")
        agent.say(*[f"Turn {number}"] * 20)
        agent.post(f"{agent.path}/compact", {"summary": "So far"})


def test_no_page_makes_more_queries_as_rows_grow(owner, colleague):
    agent = owner.new_session(topic_id=owner.new_topic())
    owner.patch(agent.admin_path, {"public": True})
    paths = [
        *("/dashboard", f"/dashboard?session={agent.session_id}", "/dashboard/tree", "/trash"),
        *("/settings", f"/s/{agent.session_id}", f"{parts(agent)}/news?after=15"),
        *(f"{parts(agent)}/{part}" for part in ("tokens", "events", "compactions", "messages")),
    ]
    costs, browser = [], owner.browser
    for count in (1, 8):
        grow(owner, colleague, agent, count)
        costs.append({})
        last = agent.messages()[-1]["ordinal"]
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(path.replace("=15", f"={last - 5}")).status_code == 200
            costs[-1][path] = len(queries)
    assert costs[0] == costs[1]


@settings(max_examples=8)
@given(st.lists(st.sampled_from([1, 1, 1, 3000, 9000]), min_size=1, max_size=60), st.data())
def test_reading_further_shows_every_message_once_in_either_direction(owner, lengths, data):
    agent = owner.new_session()
    added = agent.ingest(dialogue(*("x" * length for length in lengths)))["messages"]
    gone = data.draw(st.lists(st.sampled_from([it["id"] for it in added]), max_size=40))
    owner.post(f"{agent.admin_path}/messages/delete", {"message_ids": [*gone, "none"]})
    owner.patch(agent.admin_path, {"public": True})
    expected = [message["id"] for message in agent.messages()]
    for client, url, label in (
        (owner.browser, f"/dashboard?session={agent.session_id}", "Earlier messages"),
        (Client(), f"/s/{agent.session_id}", "Later messages"),
    ):
        seen = []
        while url:
            response = client.get(url)
            seen = shown(response) + seen if "Earlier" in label else seen + shown(response)
            url = link(response, label)
        assert seen == expected


def test_news_is_empty_until_something_changes(owner, agent):
    def ask():
        return owner.browser.get(f"{parts(agent)}/news", seen)

    first = agent.say("One")["messages"][0]["id"]
    page = owner.browser.get(f"/dashboard?session={agent.session_id}")
    seen = dict(re.findall(r'id="seen-\w+" name="(\w+)" value="(\w*)"', page.text))
    assert ask().status_code == 204
    second = agent.say("Two")["messages"][0]["id"]
    assert shown(ask()) == [second]
    owner.patch(f"{agent.admin_path}/messages/{first}", {"content": "Edited elsewhere"})
    assert shown(ask()) == [first, second]


def test_the_sidebar_reaches_every_session(owner, monkeypatch):
    monkeypatch.setattr("apps.workspace.tree.RECENT", 2)
    monkeypatch.setattr("apps.workspace.tree.MORE", 2)
    topic_id = owner.new_topic()
    made = [owner.post("/sessions", {"topic_id": topic_id})["id"] for _ in range(5)]
    owner.post(f"/topics/{topic_id}/archive")
    page = owner.browser.get(f"/dashboard?session={made[0]}")
    assert f'session={made[0]}" aria-current' in page.text
    seen, url = [], link(page, "Show more")
    while url:
        response = owner.browser.get(url)
        seen += re.findall(r'data-session="(\w+)"', response.text)
        url = link(response, "Show more")
    assert seen == made[::-1]


def test_a_colleague_reads_a_shared_session_without_its_tokens_or_activity(owner, colleague):
    topic_id = owner.new_topic(title="Shared plans")
    agent = owner.new_session(topic_id=topic_id)
    agent.say("For everyone")
    owner.patch(f"/topics/{topic_id}", {"shared": True})
    page = colleague.browser.get(f"/dashboard?session={agent.session_id}").text
    assert "For everyone" in page
    own_page = owner.browser.get(f"/dashboard?session={agent.session_id}").text
    assert "<h2>Activity" in own_page
    for words in ("<h2>Activity", "access token", "Import Token", "owner@"):
        assert words not in page
    assert agent.session_id in colleague.browser.get(f"/dashboard/tree?topic={topic_id}").text
    for part in ("events", "tokens"):
        assert colleague.browser.get(f"{parts(agent)}/{part}").status_code == 404


def test_every_part_of_the_public_page_closes_with_it(owner, agent):
    message_id = agent.say("Hello")["messages"][0]["id"]
    paths = [f"/s/{agent.session_id}{end}" for end in ("", "/messages", f"/messages/{message_id}")]
    for change, status in (
        ({"public": False}, 404),
        ({"public": True}, 200),
        ({"archived": True}, 404),
    ):
        owner.patch(agent.admin_path, change)
        assert [Client().get(path).status_code for path in paths] == [status] * 3


def test_the_public_page_leaves_attachments_out(owner, agent):
    file = {"title": "Plan", "download_url": "https://example.org/private.pdf"}
    agent.ingest([{"role": "user", "content": "See the plan", "attachments": [file]}])
    owner.patch(agent.admin_path, {"public": True})
    assert "private.pdf" in owner.browser.get(f"/dashboard?session={agent.session_id}").text
    assert "private.pdf" not in Client().get(f"/s/{agent.session_id}").text


def test_redaction_removes_a_passage_or_everything_and_is_audited(owner, agent):
    message = {
        "role": "user",
        "content": "PIN 4711-x.\r\nAgain: 4711-x",
        "metadata": {"a": ["4711-x"], "4711-x": 1},
    }
    message_id = agent.post(f"{agent.path}/messages", {"messages": [message]})["messages"][0]["id"]
    path = f"{parts(agent)}/messages/{message_id}/redact"
    for missing in ("", "9999"):
        assert owner.browser.post(path, {"passage": missing}, headers=HTMX).status_code == 400
    owner.browser.post(path, {"passage": "4711-x"})
    assert agent.texts() == ["PIN <REDACTED>.\nAgain: <REDACTED>"]
    assert not tables_holding("4711-x")
    owner.browser.post(path, {"everything": "true"})
    assert agent.ingest([message])["imported"]["messages"] == 0
    assert [(it["content"], it["metadata"]) for it in agent.messages()] == [("<REDACTED>", None)]
    events = owner.get(f"{agent.admin_path}/events")["events"]
    assert [event["action"] for event in events[-2:]] == ["message.redacted"] * 2


def test_a_preview_stores_nothing_and_corrections_decide_what_is_added(owner, agent):
    agent.say("Q")
    text = "User: Q\nUser: A\nUser: noise"
    preview = paste(owner, agent, text, "preview", speakers='{"1": "assistant", "2": "nobody"}')
    assert re.findall(r'data-state="(\w+)"', preview.text) == ["stored", "new", "out"]
    assert agent.texts() == ["Q"]
    paste(owner, agent, text, speakers='{"1": "assistant", "2": "nobody"}')
    assert [(it["role"], it["content"]) for it in agent.messages()] == [
        ("user", "Q"),
        ("assistant", "A"),
    ]


def test_text_without_labels_is_split_where_the_person_says_but_not_inside_code(owner, agent):
    answer = "Like so:\n\n```\na\n\nb\n```\n\nDone."
    paste(
        owner,
        agent,
        f"How?\n\n{answer}\n\nThanks",
        split="true",
        speakers='{"1": "assistant", "4": "user"}',
    )
    assert agent.texts() == ["How?", answer, "Thanks"]


@pytest.mark.parametrize(("title", "after"), [("", "From the file"), ("Mine", "Mine")])
def test_a_pasted_title_replaces_only_the_default(owner, title, after):
    agent = owner.new_session(title=title)
    paste(owner, agent, "# From the file\n\n## User\nQ\n## AI\nA")
    assert owner.get(agent.admin_path)["title"] == after


@pytest.mark.parametrize(
    ("text", "fields", "cause"),
    [
        (b"\xff\xfeU\x00", {}, "not UTF-8"),
        ('{"messages": [', {}, "JSON is broken"),
        ("User: Q", {"speakers": '{"0": "narrator"}'}, "speakers"),
        ("User: Q", {"speakers": '{"0": "above"}'}, "needs a speaker"),
    ],
)
def test_a_bad_paste_names_its_cause(owner, agent, text, fields, cause):
    assert cause in paste(owner, agent, text, "preview", **fields).text
    assert paste(owner, agent, text, **fields).status_code in (400, 422)
    assert agent.texts() == []


def test_times_follow_the_persons_choice_else_the_browser(owner, agent):
    message = {"role": "user", "content": "x", "provider_timestamp": "2026-07-01T09:30:00Z"}
    agent.post(f"{agent.path}/messages", {"messages": [message]})

    def time():
        page = owner.browser.get(f"/dashboard?session={agent.session_id}")
        return re.search(r"1 Jul 2026, ([\d:]+)<", page.text)[1]

    for cookie, expected in (("../../etc", "09:30"), ("Asia", "09:30"), ("Asia/Tokyo", "18:30")):
        owner.browser.cookies["time_zone"] = cookie
        assert time() == expected
    owner.browser.post("/settings/time-zone", {"time_zone": "america/new york"})
    refused = owner.browser.post("/settings/time-zone", {"time_zone": "Mars/Base"}, follow=True)
    assert "not a time zone" in refused.text
    assert time() == "05:30"


@pytest.mark.parametrize("query", ["session=%00", "session={id}&message=%00", "session=x"])
def test_odd_addresses_are_not_found(owner, agent, query):
    assert owner.browser.get("/dashboard?" + query.format(id=agent.session_id)).status_code == 404


def test_an_old_trash_page_deletes_only_what_it_showed_and_is_still_there(owner, agent):
    topic_id, later = owner.new_topic(), owner.new_session()
    owner.post(f"{agent.admin_path}/archive")
    shown_at = re.search(r'name="shown_at" value="([^"]+)"', owner.browser.get("/trash").text)[1]
    owner.patch(agent.admin_path, {"archived": False})
    owner.post(f"{later.admin_path}/archive")
    for path in (f"{parts(agent)}/delete", f"/dashboard/topics/{topic_id}/delete", "/trash/empty"):
        assert owner.browser.post(path, {"shown_at": shown_at}, headers=HTMX).status_code == 409
    assert [owner.get(it.admin_path).status for it in (agent, later)] == [200, 200]
    assert [topic["id"] for topic in owner.get("/topics")["topics"]] == [topic_id]


def test_an_old_edit_form_does_not_bring_back_what_was_redacted(owner, agent):
    path = f"{parts(agent)}/messages/{agent.say('PIN 4711')['messages'][0]['id']}"

    def opened():
        form = owner.browser.get(f"{path}/edit").text
        return {"edited_at": re.search(r'name="edited_at" value="([^"]*)"', form)[1]}

    old = opened()
    owner.browser.post(f"{path}/redact", {"passage": "4711"})
    for form, status, text in ((old, 409, "PIN <REDACTED>"), (opened(), 200, "My PIN 4711")):
        saved = owner.browser.post(f"{path}/edit", {**form, "content": "My PIN 4711"}, headers=HTMX)
        assert (saved.status_code, agent.texts()) == (status, [text])
