from playwright.sync_api import expect

from apps.transfers.importing import running, saving
from tests.browser import inspect
from tests.transfers.importing import SAMPLES


def test_a_person_uploads_follows_the_import_and_deletes_a_branch(owner, open_page, monkeypatch):
    monkeypatch.setattr(running, "SLICE_SECONDS", 0)
    monkeypatch.setattr(saving, "MAX_CHATS", 1)
    owner.new_topic(title="Kitchen")
    page = open_page(owner, "/imports")
    page.set_input_files("[name=file]", SAMPLES / "chatgpt-conversations.json")
    page.get_by_label("Topic for the new sessions").select_option(label="Kitchen")
    inspect(page, "import")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Waiting to start")).to_be_visible()
    ticket = running.run_slice(running.due()[0])
    expect(page.get_by_text("9 messages added")).to_be_visible()
    inspect(page, "import-running")
    while ticket := running.run_slice(ticket):
        pass
    expect(page.get_by_text("11 messages were added.")).to_be_visible()
    inspect(page, "import-report")
    page.get_by_role("main").get_by_role("link", name="Rye loaf troubleshooting").click()
    expect(page.locator("#session-facts")).to_contain_text("Kitchen")
    page.get_by_role("link", name="Other branches").click()
    expect(page.get_by_text("Your oven is probably too cold.")).to_be_visible()
    inspect(page, "branches")
    page.get_by_role("main").get_by_role("button", name="Delete").click()
    page.click("#confirm-yes")
    expect(page.get_by_text("No other branches")).to_be_visible()
