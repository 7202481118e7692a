"""Signs that an agent's spending has moved away from its habits. None blocks by itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from apps.mandates.protocol.names import fold

WEEK = timedelta(days=7)
BASELINE = timedelta(days=28)
ENOUGH = 10


class Spend(NamedTuple):
    at: datetime
    amount: int
    vendor: str


class History(NamedTuple):
    age: timedelta  # Since the mandate was granted.
    this_week: int
    before: int  # In the `BASELINE` before this week.
    latest: Sequence[Spend]
    approved: int = 0  # Escalations.
    denied: int = 0


class Drift(NamedTuple):
    kind: str
    message: str
    is_grave: bool = False


def findings(history: History, now: datetime) -> Iterator[Drift]:
    known = min(history.age - WEEK, BASELINE)
    if known >= WEEK and history.before:
        times = history.this_week / (history.before * (WEEK / known))
        if times > 2:
            yield Drift(
                "spend_rate", f"This week's spend is {times:.1f} times the usual.", times > 3
            )
    latest = history.latest
    if len(latest) >= ENOUGH:
        by_vendor: Counter[str] = Counter()
        for it in latest:
            by_vendor[fold(it.vendor)] += it.amount
        if 10 * max(by_vendor.values()) > 6 * by_vendor.total():
            yield Drift("vendor_concentration", "One vendor takes over 60% of recent spend.")
    recent = [it for it in latest if it.at > now - WEEK]
    earlier = [it for it in latest if it.at <= now - WEEK]
    if len(earlier) >= ENOUGH and recent:
        if _mean(recent) > 1.5 * _mean(earlier):
            yield Drift("amount_creep", "The mean amount has risen by over half in a week.")
        usual = {(it.at.hour + near) % 24 for it in earlier for near in range(-2, 3)}
        if any(it.at.hour not in usual for it in recent):
            yield Drift("odd_timing", "The agent has spent at hours when it never did before.")
    answered = history.approved + history.denied
    if answered >= ENOUGH and 10 * history.approved > 8 * answered:
        yield Drift("override_rate", "Over 80% of its requests are approved. Is the bar too low?")


def _mean(spends: Sequence[Spend]) -> float:
    return sum(it.amount for it in spends) / len(spends)
