"""What an app puts on the overview. Charts are drawn here as SVG, each beside its numbers."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

DAYS = 30


class Figure(NamedTuple):
    title: str
    value: int
    note: str
    url: str
    kind: str = "figure"


class Bar(NamedTuple):
    label: str
    value: int
    share: float  # Of the chart's scale, in hundredths.


class Chart(NamedTuple):
    title: str
    summary: str
    bars: list[Bar]
    top: int
    kind: str


def scale(highest: int) -> int:
    """The least round number that the bars fit under."""
    unit: int = 10 ** (len(str(highest)) - 1)
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)


def days_until(today: date) -> list[date]:
    return [today - timedelta(ago) for ago in reversed(range(DAYS))]


def by_day(title: str, days: Sequence[date], values: Mapping[date, int]) -> Chart:
    pairs = [(f"{day.day} {day:%b}", values.get(day, 0)) for day in days]
    busiest, most = max(pairs, key=lambda pair: pair[1])
    summary = f"{sum(value for _, value in pairs):,} in the last {len(days)} days"
    summary += f", with the most on {busiest}." if most else "."
    return _chart(title, summary, pairs, "days")


def ranking(title: str, summary: str, pairs: Sequence[tuple[str, int]]) -> Chart:
    return _chart(title, summary, pairs, "ranking")


def _chart(title: str, summary: str, pairs: Sequence[tuple[str, int]], kind: str) -> Chart:
    top = scale(max((value for _, value in pairs), default=0))
    # A small value stays visible beside a large one.
    bars = [Bar(label, n, n and max(1, round(100 * n / top, 1))) for label, n in pairs]
    return Chart(title, summary, bars, top, kind)
