"""The books, against a model that keeps a list and adds it up each time."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from apps.constitutions import policy
from apps.constitutions.services.decisions import Asker
from apps.core.errors import Conflict
from apps.inbox import services as inbox
from apps.mandates import selectors, storage, tasks
from apps.mandates.models import Entry, Mandate, Turn
from apps.mandates.protocol.terms import Purchase
from apps.mandates.services import granting, holds, spending
from tests.mandates.helpers import delegate, grant, purchase

HOLD, WAIT, THRESHOLD = timedelta(seconds=90), timedelta(seconds=30), 40
CHAINS = [[0], [0, 1], [0, 1, 2], [0, 3]]
WINDOWS = [timedelta(seconds=it) for it in (100, 60, 20, 200)]
RESTORES = [False, True, False, True]
LIFETIME = 400
amounts, picks = st.integers(1, 60), st.integers(0, 99)


@dataclass
class Spend:
    id: str
    node: int
    amount: int
    status: str
    since: object  # When it was asked for, and then when it was approved.
    settled: int = 0
    refunded: int = 0

    def is_open(self, *statuses):
        lasts = WAIT if self.status == "escalated" else HOLD
        return self.status in statuses and storage.clock() < self.since + lasts


def test_the_books_agree_with_the_model(owner, clock, in_scope):
    def said(node, limit):
        window = {"per_period_limit": limit, "period_duration_seconds": WINDOWS[node].seconds}
        return {"spending_currency": "JPY", "refunds_restore_budget": RESTORES[node], **window}

    first_limits, start = [150, 100, 70, 120], storage.clock()
    waits = {"escalation_threshold": THRESHOLD, "escalation_timeout_seconds": WAIT.seconds}
    top = {"cumulative_lifetime_limit": LIFETIME, "hold_seconds": HOLD.seconds, **waits}
    agents = [grant(owner, **said(0, first_limits[0]), **top)]
    for node, chain in enumerate(CHAINS[1:], 1):
        agents.append(
            delegate(agents[chain[-2]], owner.new_party(), **said(node, first_limits[node]))
        )
    actors = [owner.actor._replace(party_id=it.id) for it in agents]
    subject, rows = (
        policy.Subject(owner.member.id, policy.current_revision()),
        Mandate.objects.all(),
    )
    mandates, seen = [rows.get(pk=it.mandate_id) for it in agents], set()

    class Books(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.undo = transaction.savepoint()
            self.spends, self.limits, self.revoked = [], list(first_limits), set()
            clock.move_to(start)

        def teardown(self):
            transaction.savepoint_rollback(self.undo)

        def usage(self, node):
            below = [it for it in self.spends if node in CHAINS[it.node]]
            nets = [(it.since, it.settled - it.refunded * RESTORES[node]) for it in below]
            return (
                sum(it.amount for it in below if it.is_open("held", "escalated")),
                sum(net for since, net in nets if since > storage.clock() - WINDOWS[node]),
                sum(net for _, net in nets),
            )

        def fits(self, node, amount):
            for link in CHAINS[node]:
                held, recent, ever = self.usage(link)
                is_over = held + recent + amount > self.limits[link]
                if link in self.revoked or is_over or held + ever + amount > LIFETIME:
                    return False
            return True

        def pick(self, number, *statuses):
            """Mostly one that the step applies to, and sometimes any."""
            likely = [it for it in self.spends if it.status in statuses and number % 5]
            return (likely or self.spends)[number % len(likely or self.spends)]

        def attempt(self, step, is_expected, change):
            has_worked = False
            with suppress(Conflict):
                change()
                has_worked = True
            assert has_worked == is_expected
            seen.add((step, has_worked))
            return has_worked

        @initialize(first=st.lists(st.tuples(st.integers(0, 3), amounts), min_size=2, max_size=5))
        def begin(self, first):
            for node, amount in first:
                self.ask(node, amount)

        @rule(node=st.integers(0, 3), amount=amounts)
        def ask(self, node, amount):
            asked = Purchase.read(purchase(mandates[node].id, amount, currency="JPY"))
            asker = Asker(actors[node], subject, policy.Setting(), storage.clock(), {})
            status = "escalated" if amount > THRESHOLD else "held"
            status = status if self.fits(node, amount) else "blocked"
            key = secrets.token_hex()
            answer = spending.authorise(asker, asked, key).json
            assert answer["status"] == status
            if amount % 3 == 0:
                assert spending.authorise(asker, asked, key).json == answer
            self.spends.append(Spend(answer["id"], node, amount, status, storage.clock()))
            seen.add(("ask", status))

        @rule(number=picks, amount=amounts)
        def settle(self, number, amount):
            it = self.pick(number, "held")
            change = lambda: holds.settle(actors[it.node], it.id, amount=Decimal(amount))  # noqa: E731
            if self.attempt("settle", it.status == "held", change):
                it.status, it.settled = "settled", amount

        @rule(number=picks)
        def release(self, number):
            it = self.pick(number, "held", "escalated")
            is_open = it.is_open("held", "escalated")
            if self.attempt("release", is_open, lambda: holds.release(actors[it.node], it.id)):
                it.status = "released"

        @rule(number=picks, amount=st.integers(1, 20))
        def refund(self, number, amount):
            it = self.pick(number, "settled")
            change = lambda: holds.refund(actors[it.node], it.id, amount=Decimal(amount))  # noqa: E731
            if self.attempt("refund", it.refunded + amount <= it.settled, change):
                it.refunded += amount

        @precondition(lambda self: any(it.is_open("escalated") for it in self.spends))
        @rule(yes=st.booleans())
        def answer(self, yes):
            it = next(it for it in self.spends if it.is_open("escalated"))
            item_id = Turn.objects.get(transaction_id=it.id).item_id
            change = lambda: inbox.answer(owner.actor, item_id, accept=yes, given={})  # noqa: E731
            if self.attempt("answer", not yes or self.fits(it.node, 0), change):
                it.status, it.since = "held" if yes else "blocked", storage.clock()

        @rule(ticks=st.sampled_from([1, 999, 10_000, 19_999, 30_000, 60_000]), sweeps=st.booleans())
        def wait(self, ticks, sweeps):
            # Half a tick on, since the test's clock is a float.
            ahead = storage.clock() - start + timedelta(milliseconds=ticks)
            clock.move_to(start + timedelta(milliseconds=ahead // timedelta(milliseconds=1) + 0.5))
            if sweeps:
                tasks.move_transactions_on()

        @rule(limit=st.integers(50, 200))
        def amend(self, limit):
            granting.amend(owner.actor, mandates[0].id, {"per_period_limit": limit})
            self.limits[0] = limit

        @precondition(lambda self: len(self.spends) > 4)
        @rule(node=st.integers(1, 3))
        def revoke(self, node):
            granting.revoke(owner.actor, mandates[node].id)
            self.revoked.add(node)
            for it in self.spends:
                if node in CHAINS[it.node] and it.status == "escalated":
                    it.status = "blocked"

        @invariant()
        def sums_agree_with_the_model_and_the_entries(self):
            positions = selectors.positions(mandates)
            entries = list(Entry.objects.values_list("counts_for", "spent"))
            for node, mandate in enumerate(mandates):
                usage = positions[mandate.id].usages[-1]
                assert usage == self.usage(node)
                assert usage.ever == sum(spent for ids, spent in entries if mandate.id in ids)

    run_state_machine_as_test(Books, settings=settings(max_examples=12, stateful_step_count=25))
    steps = {(it, True) for it in ("settle", "release", "refund", "answer")}
    assert seen >= steps | {("ask", it) for it in ("held", "escalated", "blocked")}
