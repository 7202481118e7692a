import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from apps.activity import tasks, timeline
from apps.activity.wording import Name, fill
from apps.audit.protocol import command
from apps.audit.registry import ACTIONS
from tests.audit.helpers import drop_guards, execute, log_of, record, seal
from tests.browser import inspect
from tests.consent.helpers import PROFILE, give


def sentences(person, **query):
    text = person.browser.get("/activity", query).text
    return [html.unescape(it) for it in re.findall(r'<p id="said-\w+">([^<]*)</p>', text)]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"fields": ["goal"], "count": 1}, "read goal in 1 place"),
        (
            {"fields": ["a_b", "c", "topic_id"], "count": 2000},
            "read a b, c and topic in 2,000 places",
        ),
        (
            {"fields": [], "count": 0, "why": Name("{count}_[x]")},
            "read nothing in 0 places, to {count}_[x]",
        ),
    ],
)
def test_a_sentence_is_filled(values, said):
    assert fill("read {fields} in {count:place}[, to {why}]", values) == said


def test_every_declared_sentence_can_be_filled():
    for name, action in ACTIONS.items():
        assert not re.search(r"[{}\[\]]|\.$", fill(action.sentence, {})), name
        assert action.kind in timeline.ICONS


def test_the_timeline_says_who_did_what(owner, admin):
    helper = owner.new_party()
    helper.post("/agent/sessions", {})
    admin.delete(f"/tokens/{helper.token_id}")
    owner.new_session().say("One", "Two")
    assert sentences(owner)[0] == "An agent added 2 messages to a session"
    assert "An admin revoked a token of Helper" in sentences(owner, kind="access")
    assert sentences(owner, party_id=helper.id, kind="recording") == ["Helper created a session"]
    assert sentences(owner, party_id=helper.id, since="")[-1] == "You added Helper"
    assert "Helper created a session" not in sentences(admin)


def test_the_daily_check_tells_the_admins(
    admin, owner, settings, monkeypatch, caplog, mailoutbox, django_capture_on_commit_callbacks
):
    settings.SENDS_MAIL = True
    record(owner)
    seal()
    assert "Not verified yet" in admin.browser.get("/admin/audit/log/").text
    tasks.check_logs()
    assert "<b>Verified</b>" in admin.browser.get("/admin/audit/log/").text
    drop_guards()
    execute("UPDATE audit_event SET topic_id = 'x' WHERE action = 'topic.created'")
    event_id = owner.get("/audit")["events"][0]["id"]
    assert "The proof fails" in owner.browser.get(f"/activity/{event_id}").text
    tasks.check_logs()
    assert log_of(admin).fault == ""
    tomorrow = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    with django_capture_on_commit_callbacks(execute=True):
        tasks.check_logs()
    fault = f"Entry {log_of(admin).size - 1} is damaged"
    assert fault in caplog.text
    assert [(it.to, fault in it.body) for it in mailoutbox] == [(["admin@example.org"], True)]
    assert fault in admin.browser.get("/admin/audit/log/").text
    assert "audit log failed" in admin.browser.get("/inbox").text
    assert "audit log failed" not in owner.browser.get("/inbox").text
    assert "failed its last check" in owner.browser.get("/activity").text


def test_a_person_finds_an_event_and_proves_it(open_page, owner, admin):
    party_id = admin.post("/parties", {"name": "Strumwell Lessons", "kind": "platform"})["id"]
    lessons = type(owner.new_party())(admin.post(f"/parties/{party_id}/tokens", {})["access_token"])
    lessons.id = party_id
    give(owner, lessons, profile_id=owner.post("/profiles", PROFILE)["id"])
    lessons.get(f"/people/{owner.member.id}/context")
    owner.new_session().say("Hello")
    seal()
    tasks.check_logs()
    record(owner)
    page = open_page(owner, "/activity")
    inspect(page, "activity")
    page.get_by_label("Party").select_option(label="Strumwell Lessons")
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("listitem").filter(has_text="Lessons read").get_by_role("link").click()
    expect(page.get_by_text("has just checked the proof")).to_be_visible()
    inspect(page, "activity-proof")
    files = []
    for name in ("Download the proof", "Key"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name, exact=True).click()
        files.append(str(download.value.path()))
    assert command.main([files[0], "--key", files[1]]) == 0
    inspect(open_page(admin, "/admin/audit/log/"), "admin-audit-log")
