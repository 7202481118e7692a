import csv
import io

from playwright.sync_api import expect

from apps.mandates.pages.form import MandateForm
from apps.mandates.protocol.terms import Terms
from tests.browser import PHONE, inspect
from tests.mandates.helpers import buy, delegate, grant, outcome, poll, then, waiting


def test_a_person_grants_approves_on_a_phone_and_reads_the_books(open_page, admin):
    agent = admin.new_party()
    page = open_page(admin, "/spending", timezone_id="Europe/Oslo")
    page.get_by_role("link", name="Grant a mandate").click()
    page.get_by_label("In a period").fill("400.005")
    expect(page.locator("#read-back")).to_contain_text("In a period: 400.005 has too many decimal")
    page.get_by_label("In a period").fill("400")
    page.get_by_label("Ask for approval above").fill("100")
    page.get_by_label("It may hand a part on").check()
    said = "400.00 USD each calendar month (Europe/Oslo). It may hand a part on to another agent."
    expect(page.locator("#read-back")).to_contain_text(said)
    assert admin.get("/mandates")["mandates"] == []
    inspect(page, "mandate-form")
    page.get_by_role("button", name="Grant").click()
    page.wait_for_url("**/spending/mandates/*")
    agent.mandate_id, agent.currency = page.url.rpartition("/")[2], "USD"

    then(agent, buy(agent, "74.90", vendor="Larkspur Strings"), "settle")
    buy(delegate(agent, admin.new_party(), name="Scores", cumulative_lifetime_limit="60"), "24")
    buy(agent, "890")
    asked = buy(agent, "185", description="A student bow", concern="It is second-hand.")
    phone = open_page(admin, f"/inbox/{waiting(admin)[0].id}", viewport=PHONE)
    inspect(phone, "mandate-approval")
    phone.get_by_role("button", name="Approve").click()
    phone.wait_for_url("**/inbox")
    assert poll(agent, asked)["decision"] == "allow"

    page.reload()
    expect(page.locator(".budget").first).to_contain_text("116.10 USD left")
    inspect(page, "mandate")
    page.goto(f"/spending/transactions/{asked['id']}")
    inspect(page, "transaction")


def test_amending_on_the_page_changes_only_what_was_touched(owner):
    rent = {"action": "rent", "max_amount": "5"}
    kept = {"period_duration_seconds": 777, "effective_until": "2090-01-01T09:30:00Z"}
    agent = grant(owner, authorities=["purchase", rent], per_period_limit="100", **kept)
    path = f"/mandates/{agent.mandate_id}"
    before = owner.get(path).json
    form = MandateForm.for_amending(None, Terms.read({it: before[it] for it in Terms.model_fields}))
    sent = {it.name: it.value() for it in form if it.value()} | {"per_period_limit": "150"}
    assert owner.browser.post(f"/spending{path}/amend", sent | {"version": "0"}).status_code == 400
    assert owner.browser.post(f"/spending{path}/amend", sent | {"version": "1"}).status_code == 302
    after = owner.get(path).json
    assert [it for it in Terms.model_fields if after[it] != before[it]] == ["per_period_limit"]


def test_a_statement_keeps_digits_and_holds_no_formula(owner, clock):
    agent = grant(owner, spending_currency="KWD")
    paid = buy(agent, "1.5", vendor="=HYPERLINK(1)")
    then(agent, paid, "settle", amount="1.25", payment_reference="pi_1")
    then(agent, paid, "refund", amount="0.005")

    def statement(month):
        url = f"/spending/mandates/{agent.mandate_id}/statement?month={month}"
        return list(csv.DictReader(io.StringIO(owner.browser.get(url).getvalue().decode())))

    (line,) = statement("2030-03")
    shown = [line[it] for it in ("vendor", "requested", "settled", "refunded", "net")]
    assert (shown, statement("2030-04")) == (
        ["'=HYPERLINK(1)", "1.500", "1.250", "0.005", "1.245"],
        [],
    )


def test_an_admin_sets_the_policy_a_budget_and_vendors(owner, admin):
    admin.browser.post("/admin/mandates/mandate/policy/", {"requires_descent": "on"})
    form = {"currency": "USD", "actions": "purchase", "cumulative_lifetime_limit": "50"}
    assert owner.browser.post("/spending/new?for=organisation", form).status_code == 302
    assert owner.get("/mandates")["mandates"] == []
    admin.browser.post("/spending/new?for=organisation", form)
    vendor = {"name": "Shady", "standing": "BLOCKED", "trust": "0"}
    admin.browser.post("/admin/mandates/counterparty/add/", vendor)
    agent = grant(owner)
    assert outcome(buy(agent, "51")) == ("block", "cumulative_lifetime_limit")
    assert outcome(buy(agent, "1", vendor="SHADY"))[:2] == (
        "block",
        "counterparty_standing_minimum",
    )
