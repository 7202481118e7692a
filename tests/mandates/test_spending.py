import json
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.audit import services as audit
from apps.mandates import tasks
from apps.mandates.models import Entry, Tally, Transaction
from tests.agents.test_brief import brief
from tests.constitutions.helpers import SSN, on, publish
from tests.database import dump
from tests.mandates.helpers import (
    buy,
    grant,
    left,
    outcome,
    poll,
    purchase,
    set_vendor,
    terms,
    then,
    waiting,
)
from tests.people import Api

KEY = {"Idempotency-Key": "one"}


def test_whatever_fits_is_allowed_and_a_cap_blocks(owner):
    agent = grant(owner, per_transaction_limit="70", per_period_limit="100.00")
    first = buy(agent, "70")
    assert (outcome(first), first["status"], first["amount"]) == (("allow",), "held", "70.00")
    assert {it["step"] for it in first["clauses"]} == {1, 2, 3, 4, 6}
    assert outcome(buy(agent, "70.01")) == ("block", "per_transaction_limit", "per_period_limit")
    assert buy(agent, "30.01")["reasons"][0]["message"] == "Only 30.00 USD is left for this period."
    assert outcome(buy(agent, "30")) == ("allow",)
    assert outcome(buy(agent, "0.01")) == ("block", "per_period_limit")
    assert [(it["id"], it["remaining"]) for it in brief(agent)["mandates"]] == [
        (agent.mandate_id, "0.00")
    ]


def test_a_json_number_is_a_decimal(owner):
    agent = grant(owner, cumulative_lifetime_limit=0.3)
    assert [buy(agent, it)["decision"] for it in (0.1, 0.2, 0.01)] == ["allow", "allow", "block"]
    for number in ("0.1000000000000000000001", "1e-99999999999999999999", "1e400", "NaN"):
        body = json.dumps(purchase(agent.mandate_id, "X")).replace('"X"', number)
        assert agent.post("/agent/transactions", body, **KEY).status == 400


@pytest.mark.parametrize(
    ("currency", "limit", "amount", "shown", "rest", "too_fine"),
    [("JPY", 1000, 999.0, "999", "1", "0.5"), ("kwd", "1", "0.001", "0.001", "0.999", "0.0001")],
)
def test_a_currency_keeps_its_digits(owner, currency, limit, amount, shown, rest, too_fine):
    agent = grant(owner, spending_currency=currency, per_period_limit=limit)
    assert (buy(agent, amount)["amount"], left(agent)) == (shown, rest)
    assert "too many decimal places" in buy(agent, too_fine)["message"]


def test_bad_money_is_refused_with_its_cause_and_stores_nothing(owner):
    agent = grant(owner)
    buy(agent, "1")
    before = dump()
    causes = {"-1": "negative", "0": "greater than zero", "1.001": "decimal places"}
    causes |= dict.fromkeys(
        ["NaN", "Infinity", "1,5", "\u0661", "1e2", " 1", True], "decimal number"
    )
    for amount, cause in {**causes, "9" * 16: "too large"}.items():
        replies = [
            buy(agent, amount),
            owner.post("/mandates", terms(agent_id=agent.id, per_period_limit=amount)),
        ]
        assert [(it.status, cause in it["message"]) for it in replies] == [(400, True)] * 2, amount
    assert "is in USD, not EUR" in buy(agent, "1", currency="EUR")["message"]
    assert "ISO 4217" in buy(agent, "1", currency="XYZ")["message"]
    for authority in ({"constraints": {"moon": "full"}}, {"moon": "full"}):
        body = terms(agent_id=agent.id, authorities=[{"action": "purchase", **authority}])
        assert "'moon' is unknown" in owner.post("/mandates", body)["message"]
    assert buy(agent, "1", constraints={"moon": "full"}).status == 400
    assert dump() == before


def test_vendors_and_categories_match_in_any_case_or_form(owner):
    authority = {"action": "Purchase", "prohibited_vendors": ["Café Straße", "*.casino.example"]}
    agent = grant(owner, authorities=[authority], blocked_categories=["Gambling"])
    for vendor in ("CAFE\u0301  STRASSE", "\uff43afé stra\u200bße ", "WIN.Casino.example"):
        assert outcome(buy(agent, "1", vendor=vendor)) == ("block", "prohibited_vendors")
    assert outcome(buy(agent, "1", category="\uff27AMB\u00adLING")) == (
        "block",
        "blocked_categories",
    )
    assert outcome(buy(agent, "1", vendor="Cafe Strasse", action="PURCHASE")) == ("allow",)


def test_each_term_of_an_authority_is_checked(owner):
    rent = {
        "action": "rent",
        "max_amount": "50",
        "permitted_vendors": ["cloud*"],
        "permitted_categories": ["compute"],
        "constraints": {"region": ["eu", "uk"], "x_cores": 4},
        "max_duration_days": 30,
        "max_total_value": "500",
    }
    bans = [{"action": "any", "category": "arms"}, {"action": "donate"}]
    agent = grant(owner, authorities=[rent, "donate", "gift"], prohibitions=bans)
    good = {"action": "rent", "vendor": "Cloudy", "category": "compute", "amount": "50"}
    good["constraints"] = {"region": "EU", "x_cores": 4}
    faults = {
        "authority": {"action": "sell"},
        "max_amount": {"amount": "50.01"},
        "permitted_vendors": {"vendor": "A cloud"},
        "permitted_categories": {"category": None},
        "constraints.region": {"constraints": {"x_cores": "4"}},
        "max_duration_days": {"duration_seconds": 30 * 86_400 + 1},
        "max_total_value": {"total_value": "500.01"},
        "prohibitions.0": {"action": "gift", "category": "Arms"},
        "prohibitions.1": {"action": "donate"},
    }
    assert outcome(buy(agent, **good)) == ("allow",)
    for clause, fault in faults.items():
        assert outcome(buy(agent, **good | fault)) == ("block", clause)


def test_only_the_organisation_vouches_for_a_vendor(owner, admin):
    needs = {"require_counterparty_passport": True, "require_counterparty_attestation": ["SOC2"]}
    careful = grant(owner, counterparty_trust_minimum=0.7, **needs)
    easy = grant(owner, blocked_categories=["tobacco"])
    assert buy(easy, "1")["context_signals"]["counterparty_standing"] == "NEUTRAL"
    assert outcome(buy(careful, "1")) == ("block", "counterparty_trust_minimum", *needs)
    assert buy(careful, "1", counterparty_standing="TRUSTED").status == 400
    set_vendor(admin, "CORNER shop", trust="0.7", has_passport=True, attestations=["soc2"])
    assert outcome(buy(careful, "1")) == ("allow",)
    set_vendor(admin, standing="distrusted", categories=["Tobacco"])
    blocked = ("block", "counterparty_standing_minimum", "blocked_categories")
    assert outcome(buy(easy, "1", category="food")) == blocked


def test_the_constitution_has_its_say(owner):
    rule = on("purchase", "block", when="arguments.amount > 20 && arguments.vendor == 'pub'")
    publish(owner, "user.own.rules", action_rules=[rule], hooks=[SSN])
    agent = grant(owner, per_period_limit="100")
    owner.put(f"/parties/{agent.id}/constitution", {"constitution": "user.own.rules"})
    assert outcome(buy(agent, "20.01", vendor="PUB")) == ("block", "constitution")
    assert outcome(buy(agent, "20", vendor="PUB")) == ("allow",)
    changed = buy(agent, "5", description="For 123-45-6789")
    assert (changed["decision"], left(agent)) == ("modify", "80.00")
    assert "123-45" not in str(dump())
    assert outcome(buy(agent, **changed["modified_terms"])) == ("allow",)


def test_a_large_commitment_is_modified_only_where_asked_and_holds_nothing(owner):
    share = {"max_single_commitment_pct": 0.25, "on_large_commitment": "modify"}
    agent = grant(owner, per_period_limit="99.99", **share)
    reply = buy(agent, "25")
    assert (reply["decision"], reply["modified_terms"]["amount"]) == ("modify", "24.99")
    assert (left(agent), then(agent, reply, "settle").status) == ("99.99", 409)
    assert outcome(buy(agent, **reply["modified_terms"])) == ("allow",)


def test_a_key_is_required_and_is_the_agents_whichever_token_it_uses(owner):
    agent = grant(owner, per_period_limit="100")
    body = purchase(agent.mandate_id, "60")
    assert agent.post("/agent/transactions", body).refusal == (400, "idempotency_key_required")
    first = buy(agent, "60", key="one")
    rotated = Api(owner.post(f"/parties/{agent.id}/tokens", {})["access_token"])
    again = rotated.post("/agent/transactions", body | {"amount": 60.0}, **KEY)
    assert (again.text, again.headers["Idempotent-Replayed"]) == (first.text, "true")
    assert buy(agent, "61", key="one").refusal == (422, "idempotency_conflict")
    assert buy(grant(owner), "1", key="one")["decision"] == "allow"
    then(agent, first, "settle")
    path, key = f"/agent/transactions/{first['id']}/refund", {"Idempotency-Key": "two"}
    for holder in (agent, rotated):
        assert holder.post(path, {"amount": "5"}, **key)["refunded_amount"] == "5.00"


def test_a_hold_ends_once(owner):
    agent = grant(owner, cumulative_lifetime_limit="100")
    paid, dropped = buy(agent, "60"), buy(agent, "40")
    settled = then(agent, paid, "settle", amount="45.50", payment_reference="pi_1")
    assert (settled["settled_amount"], settled["payment_reference"]) == ("45.50", "pi_1")
    assert (then(agent, dropped, "release")["status"], left(agent)) == ("released", "54.50")
    for ended in (paid, dropped):
        assert [then(agent, ended, it).status for it in ("settle", "release")] == [409, 409]
    assert then(agent, paid, "refund", amount="45.51").refusal == (409, "REFUND_EXCEEDS_SETTLEMENT")
    assert (then(agent, paid, "refund")["refunded_amount"], left(agent)) == ("45.50", "54.50")
    assert [then(agent, it, "refund").status for it in (paid, dropped)] == [409, 409]


def test_money_that_has_moved_is_counted_and_flagged(owner, clock):
    agent = grant(owner, cumulative_lifetime_limit="100", hold_seconds=60)
    over, late = buy(agent, "50"), buy(agent, "50")
    assert then(agent, over, "settle", amount="55")["flags"] == ["over_capture"]
    clock.shift(60)
    assert left(agent) == "45.00"  # No sweep has run.
    assert then(agent, late, "settle")["flags"] == ["late_capture"]
    assert (left(agent), buy(agent, "0.01")["decision"]) == ("0.00", "block")
    assert len(waiting(owner, "spending_note")) == 2


def test_the_person_is_told_of_an_unsettled_hold_and_can_record_it(owner, clock):
    agent = grant(owner, cumulative_lifetime_limit="100", hold_seconds=60)
    paid, _ = buy(agent, "50"), buy(agent, "20")
    clock.shift(60)
    tasks.move_transactions_on()
    assert (len(waiting(owner, "spending_note")), left(agent)) == (1, "100.00")
    page = f"/spending/transactions/{paid['id']}"
    assert "Record the payment" in owner.browser.get(page).text
    owner.browser.post(f"{page}/settle", {"amount": " 49.50 ", "payment_reference": ""})
    assert (poll(agent, paid)["flags"], left(agent)) == (["late_capture"], "50.50")


def test_spend_belongs_to_the_window_of_its_approval_and_a_hold_outlasts_it(owner, clock):
    agent = grant(owner, per_period_limit="100", period_duration_seconds=3600)
    paid, held = buy(agent, "60"), buy(agent, "30")
    clock.shift(1800)
    then(agent, paid, "settle")
    clock.shift(timedelta(seconds=1799, milliseconds=999))
    assert left(agent) == "10.00"
    clock.shift(timedelta(milliseconds=2))
    assert left(agent) == "70.00"
    then(agent, held, "settle")
    assert left(agent) == "100.00"


def test_a_calendar_period_is_in_the_grantors_time_zone(owner, clock):
    owner.set(time_zone="Pacific/Auckland")
    agent = grant(owner, per_period_limit="100", period="month")
    then(agent, buy(agent, "100"), "settle")
    clock.move_to(datetime(2030, 3, 31, 10, 59, 59, tzinfo=UTC))
    assert buy(agent, "1")["context_signals"]["period_remaining_seconds"] == 1
    assert left(agent) == "0.00"
    clock.shift(1)
    assert left(agent) == "100.00"


def test_a_mandate_holds_between_its_dates(owner, clock):
    dates = {"effective_from": "2030-03-05T13:00:00Z", "effective_until": "2030-03-05T14:00:00Z"}
    agent, decisions = grant(owner, **dates), []
    for _ in range(3):
        decisions.append(outcome(buy(agent, "1")))
        clock.shift(3600)
    assert decisions == [("block", "validity"), ("allow",), ("block", "validity")]


def test_sweeps_write_down_expiries_and_change_no_sum(owner, clock, in_scope):
    agent = grant(owner, per_period_limit="100", hold_seconds=60)
    old = buy(agent, "50")
    clock.shift(timedelta(days=20))
    buy(agent, "30")
    tasks.move_transactions_on()
    tasks.review_mandate(owner.organisation.id, agent.mandate_id)
    assert Transaction.objects.get(pk=old["id"]).status == poll(agent, old)["status"] == "expired"
    assert sum(it.held for it in Entry.objects.all()) == 3000
    assert ({it.amount for it in Tally.objects.all()}, left(agent)) == ({3000}, "70.00")


def test_nothing_is_allowed_without_its_audit_event(owner, monkeypatch):
    agent = grant(owner, per_period_limit="100")
    monkeypatch.setattr(audit, "new_id", lambda _: None)  # The database refuses the event.
    assert buy(agent, "1").status >= 500
    assert left(agent) == "100.00"


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL compiles queries")
def test_no_sum_is_compiled(db):
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchone() == ("off",)


def test_an_authorisation_takes_three_statements_after_the_token(owner):
    agent = grant(owner, per_period_limit="100")
    buy(agent, "1")
    with CaptureQueriesContext(connection) as captured:
        buy(agent, "1")
    statements = [it for it in captured if "SAVEPOINT" not in it["sql"]]
    # SQLite writes the transaction, entry, sums, event and its place in the queue one by one.
    assert len(statements) == (4 if connection.vendor == "postgresql" else 8)
