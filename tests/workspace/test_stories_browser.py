"""The three stories as the visitor of `retinue demo` meets them."""

from datetime import timedelta

import pytest
import time_machine
from playwright.sync_api import expect

from tests.agents.test_brief import brief
from tests.browser import inspect
from tests.workspace.demo import Demo

pytestmark = pytest.mark.django_db(transaction=True)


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
