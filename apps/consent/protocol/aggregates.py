"""Counts and trends, never content."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

WEEKS = 12
SMALLEST_GROUP = 5

Counts = dict[str, Any]


@lru_cache(maxsize=2)
def weeks_until(today: date) -> tuple[date, ...]:
    """Mondays, oldest first. The last week is still running."""
    monday = today - timedelta(days=today.weekday())
    return tuple(monday - timedelta(weeks=n) for n in reversed(range(WEEKS)))


@lru_cache(maxsize=2)
def _labels(today: date) -> tuple[str, ...]:
    return tuple(it.isoformat() for it in weeks_until(today))


def of_days(days: Iterable[date], today: date) -> Counts:
    first = weeks_until(today)[0]
    places = [(day - first).days // 7 for day in days]
    return of_weeks([places.count(it) for it in range(WEEKS)], len(places), today)


def of_progress(entries: Iterable[dict[str, str]], today: date) -> Counts:
    return of_days((date.fromisoformat(it["date"][:10]) for it in entries), today)


def of_weeks(counts: Sequence[int], total: int, today: date) -> Counts:
    """The trend sets the last four whole weeks against the four before."""
    recent, earlier = sum(counts[-5:-1]), sum(counts[-9:-5])
    trend = "steady"
    if abs(recent - earlier) > max(1, earlier / 5):
        trend = "rising" if recent > earlier else "falling"
    weeks = zip(_labels(today), counts, strict=True)
    return {
        "total": total,
        "weeks": [{"week": week, "count": count} for week, count in weeks],
        "trend": trend,
    }


def across(people: Iterable[Counts], today: date) -> list[Counts]:
    """Each week is a group: the people who were active in it. A small one is blanked.

    There is no total, from which a blanked week could be worked out.
    """
    series = [[week["count"] for week in it["weeks"]] for it in people]
    rows = []
    for index, week in enumerate(weeks_until(today)):
        active = [counts[index] for counts in series if counts[index]]
        is_small = len(active) < SMALLEST_GROUP
        rows.append(
            {
                "week": week.isoformat(),
                "people": None if is_small else len(active),
                "count": None if is_small else sum(active),
                "suppressed": is_small,
            }
        )
    return rows
