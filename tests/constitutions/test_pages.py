import json

from apps.constitutions.models import Constitution, Version
from apps.tenants.scope import scope
from tests.browser import inspect
from tests.constitutions.helpers import SSN, anchors, ask, bundle, on, publish, written

ADMIN = "/admin/constitutions"
PAGES = f"{ADMIN}/constitution"


def test_only_the_organisations_admins_reach_the_extra_pages(admin, owner, outsider):
    publish(admin)
    private = publish(owner, "user.my.rules")["id"]
    with scope(admin.organisation.id):
        ours, version = (
            Constitution.objects.get(name="work.team.rules"),
            Version.objects.filter(constitution__owner=None).first(),
        )
    rows = [
        f"{PAGES}/{ours.id}/edit/",
        *(f"{ADMIN}/version/{version.id}/{it}/" for it in ("diff", "bundle")),
    ]
    for url in (
        *rows,
        *(f"{PAGES}/{it}/" for it in ("write", "import", "simulate", "enforcement")),
    ):
        statuses = [it.browser.get(url).status_code for it in (admin, owner, outsider)]
        assert statuses == [200, 403, 404 if url in rows else 200]
    assert admin.browser.get(f"{PAGES}/{private}/edit/").status_code == 404
    assert (
        admin.browser.post(
            f"{PAGES}/simulate/", {"action": "a", "constitution": "user.my.rules"}
        ).context.get("decision")
        is None
    )


def test_import_names_the_result_and_enforcement_shows_only_totals(admin, agent):
    form = {"text": json.dumps(bundle())}
    assert "UNTRUSTED_ISSUER (3)" in admin.browser.post(f"{PAGES}/import/", form).text
    admin.browser.post(f"{ADMIN}/anchor/add/", {"text": json.dumps(anchors())})
    assert "family.safe.guide" in admin.browser.post(f"{PAGES}/import/", form, follow=True).text
    settings = {
        "minimum_adherence": 4,
        "on_minor": "nothing",
        "on_major": "tell",
        "on_emergency": "tell",
    }
    admin.browser.post(f"{PAGES}/enforcement/", settings)
    assert ask(agent)["decision"] == "block"
    assert dict(admin.browser.get(f"{PAGES}/enforcement/").context["totals"])["block"] == 1


def test_an_admin_writes_tries_and_publishes_and_a_person_answers(open_page, admin, owner):
    party = owner.new_party()
    page = open_page(admin, f"{PAGES}/")
    inspect(page, "constitutions")
    page.get_by_role("link", name="Write one").click()
    page.get_by_role("link", name="Sentinel").click()
    editor = page.get_by_label("Document")
    text = editor.input_value()
    editor.fill(text.replace("weight: 0.9", "wieght: 0.9"))
    page.get_by_role("button", name="Check").click()
    page.get_by_role("button", name="Go to line 12").click()
    assert "wieght" in editor.evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)")
    inspect(page, "editor")
    editor.fill(text)
    page.get_by_role("button", name="Save the draft").click()
    inspect(page, "draft")
    draft = page.url

    page.goto(f"{PAGES}/simulate/")
    page.get_by_label("Action").fill("delete_file")
    page.get_by_label("Text").fill("It is 123-45-6789")
    page.get_by_label("Situation", exact=True).select_option("🎭🚨")
    page.get_by_label("With this constitution too").fill("privacy.careful.guard")
    page.get_by_role("button", name="Decide").click()
    assert "What cannot be undone waits" in page.locator("section[role=status]").inner_text()
    inspect(page, "simulator")

    page.goto(draft)
    for _ in range(2):  # The second confirms.
        page.get_by_role("button", name="Publish for everyone").click()
    page.get_by_text("done for 1 constitution").wait_for()
    required = [{"field": "space", "question": "Where are you?", "actions": "send"}]
    fields = {
        "hooks": [SSN],
        "action_rules": [on("send", "escalate")],
        "required_context": required,
    }
    admin.post(
        "/constitutions",
        json.dumps(written("privacy.careful.guard", version="1.1.0", **fields), indent=2),
    )
    admin.post("/constitutions/privacy.careful.guard/publish")
    page.goto(draft)
    page.get_by_role("link", name="1.1.0").click()
    page.get_by_role("button", name="Compare").click()
    assert "-version: 1.0.0" in page.locator(".diff").inner_text()
    inspect(page, "diff")

    asked = ask(party, "send", content="<b>Dear bank</b>", arguments={"to": "bank@example.org"})
    page = open_page(owner, "/rules")
    page.get_by_label("Constitution for Helper").select_option("safety.sentinel.max")
    page.get_by_role("button", name="Save for Helper").click()
    page.get_by_role("heading", name="Sentinel at its strictest").wait_for()
    inspect(page, "rules")
    page.get_by_role("link", name="Inbox 1 waiting").click()
    page.get_by_role("link", name="needs to know").click()
    page.get_by_label("Where are you?").select_option("home")
    inspect(page, "question")
    page.get_by_role("button", name="Answer").click()
    page.get_by_text("Accepted").wait_for()
    assert party.get(f"/agent/decisions/{asked['id']}")["decision"] == "escalate"
    page.reload()
    inspect(page, "inbox")
    page.get_by_role("link", name="Helper asks to: send").click()
    page.get_by_text("<b>Dear bank</b>").wait_for()
    inspect(page, "approval")
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("heading", name="Inbox").wait_for()
    assert party.get(f"/agent/decisions/{asked['id']}")["decision"] == "allow"
