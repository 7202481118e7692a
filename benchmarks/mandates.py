"""Authorisations over 64 mandates, on one, and after a long past. Needs wrk and PostgreSQL."""

import sys
import time

from benchmarks import load
from benchmarks.recording import Report, bench, options_parser
from tests.mandates.bodies import purchase, terms
from tests.mandates.race import new_agent

PATH = "/api/v1/agent/transactions"
TERMS = {
    "authorities": [
        {"action": "purchase", "max_amount": "500", "prohibited_vendors": ["*casino*"]}
    ],
    "per_transaction_limit": "500",
    "per_period_limit": "100000000",  # In any 24 hours.
    "cumulative_lifetime_limit": "1000000000",
    "blocked_categories": ["gambling"],
    "escalation_threshold": "400",
}
HELD = "SELECT count(*) FROM mandates_transaction WHERE status = 'held' AND id > 'txn_1'"
# A dollar each, over two days, so the window's edge moves through them. Every other one is still
# held. Their entries have no receipts, which an authorisation never reads.
PAST = """
    SET work_mem = '256MB';
    CREATE TEMPORARY TABLE past AS
    SELECT *, CASE WHEN is_held THEN asked_at + interval '7 days' END ends_at FROM (
        SELECT 'txn_0_' || n id, n % 2 = 0 is_held, mandate.id mandate_id, organisation_id,
            date_trunc('milliseconds', now() - n * interval '2 days' / {count}) asked_at
        FROM generate_series(1, {count}) n, mandates_mandate mandate WHERE mandate.id = '{id}'
    ) asked;
    INSERT INTO mandates_transaction (id, organisation_id, mandate_id, action, vendor, category,
        amount, currency, trace, created_at, status, expires_at, due_at, approved_at, settled,
        refunded, payment_reference, flags, entry_count)
    SELECT id, organisation_id, mandate_id, 'purchase', 'Shop', '', 100, 'USD', '{{}}', asked_at,
        CASE WHEN is_held THEN 'held' ELSE 'settled' END, ends_at, ends_at, asked_at,
        100 * (NOT is_held)::int, 0, '', '', 1 FROM past;
    INSERT INTO mandates_entry (id, organisation_id, transaction_id, number, kind, held, spent,
        counts_for, by, request_digest, answer, created_at)
    SELECT md5(id), organisation_id, id, 1, 'approved', 100 * is_held::int,
        100 * (NOT is_held)::int, mandate_id, '', '', '', asked_at FROM past;
    INSERT INTO mandates_tally (organisation_id, mandate_id, slot, amount)
    SELECT organisation_id, mandate_id,
        ((is_held::int * 5 + level - 1) << 48) + (tick >> bits << bits), 100 * count(*)
    FROM past, unnest(ARRAY[0, 9, 16, 23, 30]) WITH ORDINALITY widths(bits, level),
        LATERAL (SELECT (extract(epoch FROM coalesce(ends_at, asked_at)) * 1000)::bigint tick) ticks
    GROUP BY 1, 2, 3"""


def granted(instance, count):
    with instance.client(instance.admin_token) as admin:
        agents = [new_agent(admin) for _ in range(count)]
        return [
            (admin.post("/mandates", json=terms(agent_id=it, **TERMS)).json()["id"], token)
            for it, token in agents
        ]


def with_a_past(instance, count):
    ((mandate_id, token),) = granted(instance, 1)
    instance.query(PAST.format(id=mandate_id, count=count))
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):  # Or they would fall into the runs.
        instance.query(statement)
    with instance.client(token) as agent:
        books = agent.get(f"/agent/mandates/{mandate_id}").json()
    held, spent, recent = (float(books[it]) for it in ("held", "spent", "spent_in_period"))
    assert (held + spent, round(recent / spent, 1)) == (count, 0.5), books
    return [(mandate_id, token)]


def authorisations(instance, mandates):
    requests = [
        ("POST", PATH, token, purchase(mandate_id, f"{n}.99", vendor=f"Shop {n}", category="books"))
        for n in range(4)
        for mandate_id, token in mandates
    ]

    def held():
        """Once what was in flight when wrk stopped has been stored."""
        counts = []
        while len(counts) < 3 or len(set(counts[-3:])) > 1:
            time.sleep(0.3)
            counts.append(instance.query(HELD)[0][0])
        return counts[-1]

    def run(seconds):
        before = held()
        result = load.wrk(instance.url, requests, seconds, keyed=True)
        if not 0 <= (unanswered := held() - before - result.answered) <= load.CONNECTIONS:
            sys.exit(f"{result.answered} authorisations were answered; {unanswered:+} held")
        return result

    return run


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--past", type=int, default=1_000_000)
    options, report = parser.parse_args(), Report()
    with bench(options) as pg:
        instance, appends = pg.instance, pg.appends(1)
        one, spread, single = pg.medians(
            appends,
            authorisations(instance, granted(instance, 64)),
            authorisations(instance, granted(instance, 1)),
        )
        report.rate("Authorisation over 64 mandates", spread, one, "A", 0.35)
        report.rate("Authorisation on one mandate", single, one, "A", 0.2)
        report.memory(pg)
        (aged,) = pg.medians(authorisations(instance, with_a_past(instance, options.past)))
        report.rate(
            f"On one mandate with {options.past:,} transactions", aged, single, "before", 0.8
        )
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
