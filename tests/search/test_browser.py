import pytest
from playwright.sync_api import expect

from tests.browser import inspect
from tests.search.helpers import index_all, record

pytestmark = pytest.mark.django_db(transaction=True)


def test_ctrl_k_finds_a_message_and_jumps_to_it(owner, open_page):
    agent = owner.new_session(title="Glaze tests")
    text = "The <img src=x onerror=alert(1)> celadon glaze cracked when we fired it at cone 10."
    wanted = agent.say(text)["messages"][0]["id"]
    record(agent, [f"Tile {n} has a thin coat of glaze, and came out even." for n in range(60)])
    agent.post(f"{agent.path}/compact", {"summary": "Cool the kiln slowly."})
    index_all()
    page = open_page(owner, "/dashboard")
    page.keyboard.press("Control+k")
    page.keyboard.type("Why did the celadon glaze crack?")
    expect(page.locator("#box-results li").first.locator("mark")).to_have_text(
        ["celadon", "glaze", "cracked"]
    )
    inspect(page, "search-box")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(f"#{wanted}.wanted")).to_be_in_viewport()

    page.get_by_role("link", name="Search").click()
    page.keyboard.type("glaze")
    page.keyboard.press("Enter")
    results = page.locator("main [data-result]")
    expect(results).to_have_count(20)
    page.get_by_role("button", name="More results").click()
    expect(results).to_have_count(40)
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Role").select_option("assistant")
    expect(results).to_have_count(20)
    expect(results.filter(has_text="Assistant ·")).to_have_count(20)
    inspect(page, "search-page")

    page.goto("/search?q=kiln")
    results.click()
    expect(page.locator("#sheet")).to_contain_text("Cool the kiln slowly.")
