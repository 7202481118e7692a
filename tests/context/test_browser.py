import json
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.browser import inspect
from tests.context.test_profiles import EXAMPLE

pytestmark = pytest.mark.django_db(transaction=True)


def test_how_i_am_now(open_page, owner, helper):
    owner.post("/profiles", {**EXAMPLE, "name": "Home"})
    owner.post("/profiles", {"name": "Work", "active_when": [{"space": "office"}]})
    helper.put("/agent/relationship/self-report", {"notation": "V:7 G:8? P:6 TF:9"})
    helper.post("/agent/relationship/norms", {"description": "Say <b>when</b> you are unsure"})
    helper.post("/agent/signals", {"wire": "💭tense:2|🔋wired:2", "confidence": 0.6})
    page = open_page(owner, "/state")
    wire = page.locator("#wire")
    page.get_by_role("form", name="Energy").get_by_role("button", name="Dismiss").click()
    expect(wire).to_have_text("‖💭tense:2")
    page.get_by_role("button", name="I’m in a hurry").click()
    expect(wire).to_have_text("‖💭tense:2|⚡pressured:4")
    expect(page.locator("#level")).to_have_text("Elevated")

    page.get_by_role("radio", name="Pain").check()
    expect(wire).to_contain_text("pain:3")
    page.locator("#body_signals-3").press("ArrowRight")
    expect(page.locator("#level")).to_have_text("Critical")
    expect(page.locator("#body_signals-4")).to_be_focused()
    page.locator("#body_signals-summary").click()
    page.get_by_label("Body: how it fades").select_option("step")
    page.get_by_label("Body: a detail").fill("my back")
    page.get_by_label("Body: a detail").press("Enter")
    expect(page.locator("#body_signals-summary")).to_have_text("my back")
    page.get_by_role("button", name="Pin urgency").click()
    expect(page.get_by_text("Pinned")).to_be_visible()
    personal = owner.get("/state")["personal"]
    assert (personal["body_signals"]["curve"], personal["perceived_urgency"]["pinned"]) == (
        "step",
        True,
    )
    page.get_by_role("button", name="Keep one").click()
    expect(page.get_by_text("A history is kept")).to_be_visible()
    page.get_by_role("heading", name="How I am now").scroll_into_view_if_needed()
    inspect(page, "state")

    expect(page.locator(".statements [aria-current]")).to_contain_text("in a hurry")
    page.get_by_role("checkbox", name="Home").check()
    expect(wire).to_contain_text("📍🏡")
    page.get_by_role("checkbox", name="Office").check()
    expect(wire).to_contain_text("📍🏢‖")
    expect(page.locator("#chosen")).to_contain_text("Work (automatic)")
    page.get_by_role("button", name="Accept: Say <b>when</b>").click()
    expect(page.get_by_text("Proposed:")).to_have_count(0)
    page.get_by_text("Keep this as one tap").click()
    page.get_by_label("Its name").fill("Bad day at work")
    page.get_by_label("Its name").press("Enter")
    expect(page.get_by_role("button", name="Bad day at work", exact=True)).to_be_visible()
    page.locator("#more-summary").click()
    page.get_by_role("checkbox", name="Fire").check()
    expect(page.get_by_text("An emergency is on")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Fire")).to_be_visible()
    page.get_by_role("button", name="It is over").click()
    expect(wire).not_to_contain_text("🔥")

    assert owner.get("/state/history")["entries"]
    page.get_by_role("button", name="Stop", exact=True).click()
    page.get_by_role("button", name="Stop and erase").click()
    expect(page.get_by_text("No history is kept")).to_be_visible()
    page.get_by_role("button", name="Clear everything").click()
    expect(page.locator("#level")).to_have_text("Standard")
    assert (owner.get("/state")["wire"], owner.get("/state/history")["entries"]) == ("", [])


def test_the_profile_editor(open_page, owner, tmp_path):
    page = open_page(owner, "/profiles")
    page.get_by_role("button", name="Start with work").click()
    page.get_by_label("Goal", exact=True).fill("Ship it")
    page.get_by_role("button", name="Add a situation").click()
    page.get_by_label("Add a condition").select_option("space=office")
    page.get_by_label("Add a condition").select_option("time=morning")
    page.get_by_role("button", name="Add a private fact").click()
    page.keyboard.type("Health condition")
    page.keyboard.press("Tab")
    page.keyboard.type("asthma")
    expect(page.locator("[data-raised]")).to_contain_text(["Energy", "Health"])
    page.get_by_role("radiogroup", name="Energy variable").get_by_label("No").check()
    expect(page.get_by_text("You overruled Health condition")).to_be_visible()
    page.get_by_role("button", name="Add a private fact").click()
    page.keyboard.type("Debts")
    expect(page.get_by_text("No flag comes from: Debts.")).to_be_visible()
    inspect(page, "flags")
    page.get_by_role("button", name="Add a note").click()
    page.keyboard.type("Code")
    page.keyboard.press("Tab")
    page.keyboard.type("Tabs.\nNo globals.")
    page.get_by_role("button", name="Add an entry").click()
    page.keyboard.type("First release")
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Sign in again in another tab")).to_be_visible()
    inspect(page, "signed-out")
    renewed = {"sessionid": owner.browser.cookies["sessionid"].value, "csrftoken": "n" * 32}
    for name, value in renewed.items():  # As signing in does.
        page.context.add_cookies([{"name": name, "value": value, "url": urljoin(page.url, "/")}])
    page.locator("#name").press("Enter")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    (saved,) = owner.get("/profiles")["profiles"]
    assert [flag for flag, it in saved["constraints"].items() if it] == ["health_considerations"]
    assert saved["active_when"] == [{"space": ["office"], "time": ["morning"]}]
    assert (saved["notes"], len(saved["progress"])) == ({"Code": "Tabs.\nNo globals."}, 1)

    # Saving a form changes nothing that it cannot show as it is.
    old = {"preference_source": "inferred", "last_confirmed": "2020-01-01T00:00:00Z"}
    document = {
        **EXAMPLE,
        "name": "Home, evenings and weekends, and the long summer holiday",
        "private_context": {"dependents": 0, "schedule": {"mon": [1]}, "housing": "a\nb"},
        "current_skills": {"struggle_areas": ["a, b", "c"], "level": 2.5},
        "notes": {"Start": "\n</textarea> and on"},
        "progress": [{"date": "2026-02-01T10:00:00Z", "text": "A song"}],
        "active_when": [{"relationship": "friend:social"}, {"space": ["home", "outdoor"]}],
        "sharing_settings": {"coach": {"hide": ["goal"]}},
        "preference_model": {"overall_confidence": 0.65, **old},
    }
    file = tmp_path / "home.json"
    file.write_text(json.dumps(document))
    page.get_by_label("Upload").set_input_files(file)
    expect(page.get_by_text("Do they still hold?")).to_be_visible()
    inspect(page, "profile")
    path = page.url[page.url.index("/profiles") :]
    before = owner.get(f"{path}/export").json
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    after = json.loads(download.value.path().read_text())
    assert [name for name in before if before[name] != after[name]] == ["updated"]

    page.get_by_role("button", name="They still hold").click()
    expect(page.get_by_text("Source: explicit")).to_be_visible()
    page.get_by_role("button", name="Delete", exact=True).click()
    page.locator("#confirm-yes").click()
    expect(page.get_by_text("The profile was deleted.")).to_be_visible()
    assert owner.get(path).status == 404
