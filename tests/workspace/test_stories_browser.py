"""The three stories as the visitor of `retinue demo` meets them."""

import re
from datetime import timedelta

import pytest
import time_machine
from playwright.sync_api import expect

from tests.agents.test_brief import brief
from tests.browser import inspect
from tests.workspace.demo import Demo

pytestmark = pytest.mark.django_db(transaction=True)

REASONS = ("newborn", "loan", "Tendinitis")
ONLY_TO = {
    "Fingerboard Lessons": "String crossings",
    "Half Hour Practice": "Tuesday evening",
    "Rosin and Peg Shop": r"Budget range\s+[Ll]ow",
}


def test_portability(open_page):
    demo = Demo()
    page = open_page(path=demo.links["person"])
    page.get_by_role("link", name="Sharing").click()
    inspect(page, "demo-sharing")
    for platform, own in ONLY_TO.items():
        page.get_by_role("link", name=f"View as {platform}").click()
        view = page.locator(".frame-of-view")
        expect(view).to_contain_text("Play the first Bach suite")
        shown = view.inner_text()
        assert [it for it in (*ONLY_TO.values(), *REASONS) if re.search(it, shown)] == [own]
        page.go_back()

    portal = open_page(path=demo.links["coach"])
    portal.get_by_role("link", name="Isaura").click()
    expect(portal.locator("main")).to_contain_text("a tense bow thumb")
    assert not [it for it in REASONS if it in portal.content()]
    inspect(portal, "demo-portal")


def test_adaptation_and_liveness(open_page):
    demo = Demo()
    page = open_page(path=demo.links["person"])
    page.get_by_role("link", name="A plan for the prelude").first.click()
    expect(page.get_by_role("table")).to_contain_text("Open strings")
    inspect(page, "demo-session")

    for place, persona, title in (
        ("Office", "ambassador", "Professional conduct"),
        ("Home", "muse", "Playing for the joy of it"),
    ):
        page.get_by_role("link", name="How I am now").click()
        page.get_by_role("checkbox", name=place).check()
        expect(page.locator("#chosen")).to_contain_text("Work (" if place == "Office" else "Home (")
        page.get_by_role("link", name="Rules", exact=True).click()
        expect(page.locator(".constitution h2")).to_have_text(["House rules", title])
        assert brief(demo.agent)["constitution"]["persona"] == persona

    before = brief(demo.agent)
    page.get_by_role("link", name="How I am now").click()
    page.get_by_role("button", name="I’m in a hurry").click()
    expect(page.locator("#level")).to_have_text("Elevated")
    hurried = brief(demo.agent)
    assert (before["style"], hurried["style"]) == ({}, {"brevity": True})
    assert hurried["constitution"] == before["constitution"]
    with time_machine.travel(timedelta(minutes=45)):
        page.reload()
        expect(page.locator("#level")).to_have_text("Standard")
        assert brief(demo.agent) == before
