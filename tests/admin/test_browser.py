import re
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from apps.recording.models import Session
from apps.tenants.scope import scope
from tests.browser import PHONE, inspect
from tests.people import Api, Person

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
LONG = "Notes on the firing schedule of the large gas kiln, and what went wrong in the spring"


def fill_the_organisation(owner, admin, shared):
    owner.new_session(title=f"{LONG} {MARKUP}", topic_id=shared.topic_id).say(MARKUP, LONG * 20)
    people = [owner, admin, Person(f"{'long.name.' * 5}x@example.org", "first", "member")]
    for number in range(12):
        people[number % 3].new_session().say(*["Hello"] * (1 + number * 7 % 10))
    owner.new_party()
    with scope(owner.organisation.id):
        for number, session in enumerate(Session.objects.all()):
            started = timezone.now() - timedelta(number * number % 29)
            Session.objects.filter(pk=session.pk).update(created_at=started, public=number == 5)


def test_an_admin_runs_the_organisation(open_page, transactional_db, owner, admin, shared):
    fill_the_organisation(owner, admin, shared)
    page = open_page(admin, "/admin/", timezone_id="Asia/Tokyo")
    inspect(page, "admin-overview")

    def go(section):
        page.get_by_role("navigation", name="Admin").get_by_role("link", name=section).click()

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    go("Sessions")
    inspect(page, "admin-sessions")
    moment = page.locator("time").first
    assert moment.get_attribute("title")[-9:-4] != moment.inner_text()[-5:]  # UTC, and Tokyo.
    page.get_by_label("Person").fill("own")
    expect(page.locator("#suggested-person option")).to_have_text([re.compile("^owner #")])
    page.get_by_label("Search").fill("firing")
    press("Find")
    page.get_by_role("link", name=LONG).click()
    expect(page.locator(".said")).to_contain_text(MARKUP)
    inspect(page, "admin-session")
    page.get_by_role("link", name="History").click()
    inspect(page, "admin-history")

    go("Members")
    page.get_by_role("link", name="long.name").click()
    page.get_by_role("button", name="Remove").click()
    inspect(page, "admin-remove-member")

    go("Parties")
    page.get_by_role("link", name="Add a stakeholder").click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Kind").fill("coach")
    press("Add a stakeholder")
    page.get_by_role("link", name=MARKUP).click()
    press("Make a token")
    inspect(page, "admin-confirm")
    press("Make a token")
    press("Copy")
    coach = Api(page.evaluate("navigator.clipboard.readText()"))
    assert "does not take a party token" in coach.get("/me").text
    inspect(page, "admin-secret")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Parties")

    page.set_viewport_size(PHONE)
    go("Tokens")
    page.get_by_label("Kind").select_option("party")
    press("Find")
    page.get_by_label("Select all on this page").check()
    expect(page.locator("output")).to_have_text("2 selected")
    inspect(page, "admin-tokens")
    press("Revoke")
    press("Revoke")
    expect(page.locator("#toasts")).to_contain_text("2 tokens")
    assert coach.get("/me").refusal == (401, "TOKEN_REVOKED")

    go("Invitations")
    inspect(page, "admin-empty")
    page.get_by_role("link", name="Invite someone").click()
    page.get_by_label("Email").fill("new@example")
    press("Invite someone")
    inspect(page, "admin-form-error")
    page.get_by_label("Email").fill("new@example.com")
    press("Invite someone")
    guest = open_page(path=page.locator("#secret-1").inner_text())
    expect(guest.locator("main")).to_contain_text("new@example.com")

    go("Members")
    page.get_by_role("link", name="owner #").click()
    inspect(page, "admin-member")
    page.get_by_role("main").get_by_role("link", name="Topics").click()
    page.get_by_label("Select Glazes").check()
    press("Stop sharing")
    press("Stop sharing")
    expect(page.locator("tbody th")).to_contain_text("Private topic #")

    go("Settings")
    page.get_by_label("Name").fill(MARKUP)
    press("Save")
    expect(page.locator(".whose")).to_contain_text(MARKUP)
    inspect(page, "admin-settings")
    press("Sign out")
    expect(page).to_have_url(re.compile("/login"))
