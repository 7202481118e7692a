from apps.audit.models import Event
from apps.mandates import selectors
from apps.mandates.protocol import profile
from apps.mandates.services import erasing
from apps.tenants.models import Member
from tests.database import dump
from tests.mandates.helpers import (
    budget,
    buy,
    delegate,
    grant,
    left,
    outcome,
    poll,
    set_policy,
    terms,
    then,
    waiting,
)


def test_spend_counts_against_every_ancestor_and_their_terms_bind(owner):
    top = grant(owner, spending_currency="EUR", per_period_limit="100", blocked_categories=["toys"])
    middle = delegate(top, owner.new_party(), spending_currency="EUR", per_period_limit="60")
    bottom = delegate(middle, owner.new_party(), spending_currency="EUR")
    assert outcome(buy(bottom, "1", category="Toys")) == ("block", "blocked_categories")
    assert [buy(it, "50")["decision"] for it in (bottom, middle, top)] == [
        "allow",
        "block",
        "allow",
    ]
    assert (buy(bottom, "0.01")["decision"], left(middle)) == ("block", "0.00")
    bottom.mandate_id = top.mandate_id
    assert buy(bottom, "1").status == 404


def test_a_delegation_can_only_narrow(owner, colleague):
    authority = {"action": "purchase", "max_amount": "20", "permitted_vendors": ["shop*"]}
    until = "2090-01-01T00:00:00Z"
    limits = {"per_period_limit": "100", "effective_until": until, "max_delegation_depth": 1}
    top, deputy = grant(owner, authorities=[authority], **limits), owner.new_party()
    wider = [
        {"per_period_limit": "100.01"},
        {"effective_until": "2090-01-02T00:00:00Z"},
        {"spending_currency": "EUR"},
        {"hold_seconds": 8 * 86_400},
        {"authorities": ["*"]},
        {"authorities": [authority | {"max_amount": "21"}]},
        {"authorities": [authority | {"permitted_vendors": ["*shop"]}]},
        {"escalation_default": "allow_with_audit"},
        {"agent_id": top.id},
    ]
    path = f"/agent/mandates/{top.mandate_id}/delegate"
    for fields in wider:
        reply = top.post(path, terms(agent_id=deputy.id) | fields)
        assert (reply.status, reply["details"][0]["path"]) == (400, list(fields))
    assert top.post(path, terms(agent_id=colleague.new_party().id)).status == 404
    delegate(top, deputy, authorities=[authority | {"permitted_vendors": ["Shop One"]}])
    further = deputy.post(
        f"/agent/mandates/{deputy.mandate_id}/delegate", terms(agent_id=owner.new_party().id)
    )
    assert "may not be delegated any further" in further["message"]
    assert deputy.delete(f"/agent/delegations/{deputy.mandate_id}").status == 403


def test_revocation_takes_the_subtree_and_holds_may_still_settle(owner):
    top = grant(owner, per_period_limit="100", escalation_threshold="20")
    middle = delegate(top, owner.new_party())
    bottom = delegate(middle, owner.new_party())
    held, asked = buy(bottom, "10"), buy(bottom, "30")
    assert top.delete(f"/agent/delegations/{middle.mandate_id}")["status"] == "revoked"
    assert [buy(it, "1")["decision"] for it in (bottom, middle, top)] == ["block", "block", "allow"]
    assert (poll(bottom, asked)["decision"], waiting(owner)) == ("block", [])
    assert (then(bottom, held, "settle")["status"], left(top)) == ("settled", "89.00")


def test_what_a_removed_agent_delegated_ends_with_it(owner):
    top = grant(owner)
    deputy = delegate(top, owner.new_party())
    assert buy(deputy, "1")["decision"] == "allow"
    owner.delete(f"/parties/{top.id}")
    assert outcome(buy(deputy, "1")) == ("block", "delegation")


def test_an_amendment_is_a_new_version_that_keeps_the_spend(owner, admin):
    agent = grant(owner, per_period_limit="100", per_transaction_limit="80")
    path, first = f"/mandates/{agent.mandate_id}", buy(agent, "80")
    then(agent, first, "settle")
    change = {"per_period_limit": 200.5, "per_transaction_limit": None, "period": "year"}
    assert admin.patch(path, change).status == 403
    assert [owner.patch(path, change)["version"] for _ in range(2)] == [2, 2]
    assert owner.patch(path, {"spending_currency": "EUR"}).status == 400
    assert [buy(agent, it)["decision"] for it in ("120.51", "120.50")] == ["block", "allow"]
    signed = [it["mandate"]["per_period_limit"] for it in owner.get(f"{path}/versions")["versions"]]
    assert signed == ["100.00", "200.50"]
    assert owner.get(f"/transactions/{first['id']}")["trace"]["mandates"][0]["version"] == 1


def test_each_mandate_says_whether_a_refund_restores_it(owner, admin):
    company = budget(admin, cumulative_lifetime_limit="100")
    own = {"cumulative_lifetime_limit": "50", "refunds_restore_budget": True}
    agent = grant(owner, parent_id=company, **own)
    paid = buy(agent, "50")
    then(agent, paid, "settle")
    then(agent, paid, "refund", amount="20")
    assert (left(agent), admin.get(f"/mandates/{company}")["remaining"]) == ("20.00", "50.00")


def test_an_organisation_can_cap_all_spending(owner, colleague, admin):
    earlier, outside_any_budget = grant(owner), grant(admin, for_organisation=True)
    set_policy(admin, requires_descent=True)
    assert outcome(buy(earlier, "1")) == ("block", "descent")
    assert "Ask an admin" in owner.post("/mandates", terms(agent_id=earlier.id))["next_steps"][0]
    assert owner.post("/mandates", terms(for_organisation=True)).status == 403
    budget(admin, per_period_limit="100")
    ours, theirs = grant(owner), grant(colleague)
    assert [buy(it, "60")["decision"] for it in (ours, theirs)] == ["allow", "block"]
    by_admin = grant(admin, for_organisation=True)
    assert outcome(buy(by_admin, "41")) == ("block", "per_period_limit")
    assert outcome(buy(outside_any_budget, "1")) == ("block", "descent")
    then(ours, buy(ours, "1"), "settle", amount="41")
    assert [len(waiting(it, "spending_note")) for it in (owner, admin, colleague)] == [1, 1, 0]


def test_a_budget_may_be_open_to_some_members_only(owner, colleague, admin):
    closed = budget(admin, per_period_limit="100", open_to=[])
    teams = budget(admin, parent_id=closed, open_to=["Owner@example.org"])
    assert f"Only admins and {owner.member.id} may" in admin.get(f"/mandates/{teams}")["summary"]
    assert [len(it.get("/mandates")["mandates"]) for it in (owner, colleague, admin)] == [1, 0, 2]
    for person, parent_id in ((owner, closed), (colleague, teams)):
        body = terms(agent_id=person.new_party().id, parent_id=parent_id)
        assert person.post("/mandates", body).status == 404
    set_policy(admin, requires_descent=True)
    agent = grant(owner)
    assert (outcome(buy(agent, "1")), left(agent)) == (("allow",), "99.00")
    assert owner.patch(f"/mandates/{agent.mandate_id}", {"open_to": []}).status == 400
    admin.patch(f"/mandates/{teams}", {"open_to": [colleague.member.id]})
    assert outcome(buy(agent, "1")) == ("block", "open_to")


def test_a_profile_shows_what_its_visibility_allows(owner, in_scope):
    said = {"per_period_limit": "100", "blocked_categories": ["Ads"]}
    shown = {
        it: selectors.fiduciary_profile(grant(owner, fiduciary_visibility=it, **said).id)
        for it in ("full", "summary", "opaque")
    }
    assert shown["opaque"] == {"fiduciary_version": "2.0", "fiduciary_visibility": "opaque"}
    assert [it.get("per_period_limit") for it in shown.values()] == ["100.00", None, None]
    assert shown["summary"]["q_line"] == "Q:0:NEUTRAL::ads"
    assert profile.incompatibilities({"required_categories": ["ADS"]}, shown["full"]) == ["ADS"]
    shy = grant(owner, fiduciary_visibility="opaque")
    loud = delegate(shy, owner.new_party(), fiduciary_visibility="full")
    assert selectors.fiduciary_profile(loud.id) == shown["opaque"]


def test_erasure_keeps_the_organisations_books_under_a_pseudonym(owner, admin, in_scope):
    company = budget(
        admin, authorities=["*"], cumulative_lifetime_limit="100", escalation_threshold="30"
    )
    own = grant(owner, name="Quokka food")
    then(own, buy(own, "5", vendor="Quokka Mart"), "settle")
    worker = grant(
        owner, parent_id=company, name="Quokka trips", authorities=["purchase", "quokka"]
    )
    deputy = delegate(worker, owner.new_party())
    paid = buy(deputy, "25", description="For my quokka", concern="A quokka")
    then(deputy, paid, "settle")
    owner.post(f"/transactions/{paid['id']}/dispute", {"reason": "Not a quokka"})
    held = buy(worker, "10")
    assert buy(worker, "40")["decision"] == "escalate"

    pseudonym = erasing.erase_person(admin.actor, owner.member.id)
    Member.objects.filter(pk=owner.member.id).delete()

    books = str({name: rows for name, rows in dump().items() if name.startswith("mandates_")})
    assert "quokka" not in books.lower()
    assert [it for it in (owner.member.id, own.id, worker.id, deputy.id) if it in books] == []
    position = admin.get(f"/mandates/{company}")
    assert (position["spent"], position["held"], waiting(admin)) == ("25.00", "10.00", [])
    record = admin.get(f"/transactions/{paid['id']}")
    assert [it["agent_id"] for it in record["trace"]["mandates"]] == [None, pseudonym, pseudonym]
    assert (
        pseudonym
        in admin.browser.get(f"/spending/mandates/{company}/statement").getvalue().decode()
    )
    for url in (f"mandates/{worker.mandate_id}", f"transactions/{paid['id']}"):
        assert admin.browser.get(f"/spending/{url}").status_code == 200
    form = {"action": "settle", "_selected_action": held["id"], "confirmed": "1", "amount": "8"}
    admin.browser.post("/admin/mandates/transaction/", form)
    assert admin.get(f"/mandates/{company}")["remaining"] == "67.00"
    assert Event.objects.filter(action="mandate.revoked").count() == 3
