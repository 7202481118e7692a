from playwright.sync_api import expect

from tests.browser import inspect
from tests.messaging.helpers import constrain, decide, escalate
from tests.messaging.test_deals import propose, terms
from tests.people import Api

MARKUP = "<img src=x onerror=alert(1)> **deletes** files"


def named(person, name):
    party_id = person.post("/parties", {"name": name, "kind": "agent"})["id"]
    agent = Api(person.post(f"/parties/{party_id}/tokens", {})["access_token"])
    agent.id = party_id
    return agent


def test_a_person_names_a_parent_reads_along_and_resumes(owner, open_page):
    parent, child = named(owner, "Planner"), named(owner, "Shopper")
    page = open_page(owner, "/messages/agents")
    card = page.get_by_role("region", name="Shopper")
    card.get_by_text("Add a peer or a parent").click()
    card.get_by_label("address").fill(page.locator(".address").first.inner_text())
    card.get_by_label("Make it the parent").check()
    card.get_by_role("button", name="Allow").click()
    expect(card).to_contain_text("Its parent")

    session_id = child.post("/agent/sessions", {"title": "Roof"})["id"]
    torch = {"session_id": session_id, "recipient": parent.id, "quality_description": MARKUP}
    child.post("/agent/handoffs", torch)
    propose(child, parent, terms("30", quantity=3, unit="tapes", unit_price=10))
    constrain(parent, child, blocked_actions="delete*", topic_block="weapons")
    escalate(child, reason=MARKUP)
    page.reload()
    card.get_by_text("Add a peer or a parent").click()
    inspect(page, "messaging-agents")

    page.get_by_role("link", name="Said").click()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    inspect(page, "messaging")
    page.get_by_role("button", name="Resume Shopper").click()
    expect(page.get_by_text("The agent was resumed.")).to_be_visible()
    assert (decide(child), decide(child, "delete")) == ("allow", "block")

    page.get_by_role("link", name="Handed on").click()
    inspect(page, "messaging-handoffs")
    page.get_by_role("button", name="Allow").click()
    expect(page.get_by_text("can read the session and the note")).to_be_visible()
