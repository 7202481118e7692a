"""Slips, second tabs and expired sign-ins lose nothing and change nothing else."""

import pytest
from django.contrib.sessions.models import Session as SignIn
from playwright.sync_api import expect

from tests.browser import expect_refusals, inspect
from tests.people import Person
from tests.workspace.test_browser import button, choose, confirm, garden

pytestmark = pytest.mark.django_db(transaction=True)


def test_typed_text_outlives_escape_a_refusal_and_an_expired_sign_in(open_page, owner, agent):
    agent.say("First words")
    owner.new_topic(title="Mine")
    page = open_page(owner, f"/dashboard?session={agent.session_id}")
    button(page, "Edit").click()
    page.keyboard.press("Enter")
    expect(page.locator("#session-dialog")).to_be_hidden()
    button(page, "Menu of topic Mine").click()
    choose(page, "Rename")
    page.get_by_label("Description").fill("A long description")
    page.get_by_label("Name", exact=True).fill("  ")
    page.keyboard.press("Enter")
    expect(page.locator("#topic-dialog [data-level=error]")).to_be_visible()
    expect(page.get_by_label("Description")).to_have_value("A long description")
    page.keyboard.press("Escape")

    button(page, "Menu of message 1").click()
    choose(page, "Edit")
    page.get_by_label("Text", exact=True).fill("Better words")
    page.keyboard.press("Escape")
    confirm(page, "Cancel")
    button(page, "Close").click()
    confirm(page, "Cancel")
    page.evaluate("location.reload()")
    assert page.problems.pop() == ""  # The browser asked whether to leave, and was told no.

    SignIn.objects.all().delete()
    expect(page.get_by_text("Sign in again in another tab")).to_be_visible()
    other = page.context.new_page()
    other.goto("/login")
    other.get_by_label("Admin token").fill(owner.token)
    other.keyboard.press("Enter")
    other.wait_for_url("**/dashboard")
    button(page, "Save").click()
    expect(page.locator("article")).to_contain_text("Better words")
    expect(button(page, "Menu of message 1")).to_be_focused()

    other.goto("/settings")
    other.get_by_label("Token name").fill("Backup")
    button(page, "Token").dblclick()
    expect(page.locator("#prompt")).to_be_visible()
    SignIn.objects.all().delete()
    page.wait_for_url(lambda url: "/login?next=" in url and agent.session_id in url)
    button(other, "Create token").click()
    expect(other.get_by_text("Sign in again in another tab")).to_be_visible()
    expect(other.get_by_label("Token name")).to_have_value("Backup")
    assert len(owner.get(f"{agent.admin_path}/tokens")["tokens"]) == 2
    expect_refusals(page, 400)


def test_a_tab_does_nothing_in_the_organisation_that_another_switched_to(open_page, owner):
    second = Person("owner@example.org", "second", "member")
    page = open_page(owner, "/settings")
    other = page.context.new_page()
    other.goto("/dashboard")
    other.locator(".account").click()
    other.get_by_role("menuitemradio", name="second").click()
    expect(other.locator(".account")).to_contain_text("second", ignore_case=True)

    button(page, "Set admin token").click()
    expect(page.get_by_text("Another tab switched")).to_be_visible()
    button(page, "New session").click()
    expect(page.get_by_role("alert")).to_contain_text("Another tab switched")
    assert owner.get("/sessions")["sessions"] == second.get("/sessions")["sessions"] == []
    expect_refusals(page, 409)


def test_an_open_session_follows_what_is_changed_elsewhere(open_page, owner, colleague):
    agent = garden(owner)
    topic = f"/topics/{owner.get(agent.admin_path)['topicId']}"
    owner.patch(topic, {"shared": True})
    page, theirs = (
        open_page(it, f"/dashboard?session={agent.session_id}") for it in (owner, colleague)
    )
    expect(theirs.locator("#session-facts")).to_contain_text("Shared by owner ·")
    inspect(theirs, "colleagues-session")
    owner.patch(agent.admin_path, {"public": True})
    expect(button(page, "Public")).to_have_attribute("aria-pressed", "true")
    button(page, "Token").click()
    expect(page.locator("#prompt")).to_be_visible()
    owner.post(f"{agent.admin_path}/archive")
    expect(page.get_by_text("In the trash.")).to_be_visible()
    expect(theirs.get_by_text("no longer available")).to_be_visible()
    expect_refusals(theirs, 404)
