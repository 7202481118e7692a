"""Periods, and the slots in which the books add up any stretch of time in bounded work.

An amount is added to one slot at each of five widths, from a millisecond to twelve days. All that
lies after a moment is then a few hundred slots at most, however many transactions there were.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from apps.mandates.protocol.terms import Terms

SPENT = 0  # Filed under the time of its approval.
HELD = 1  # Filed under the time of its expiry, so a hold drops out with nobody's help.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TICK = timedelta(milliseconds=1)

_WIDTHS = (1, 1 << 9, 1 << 16, 1 << 23, 1 << 30)
_SHELF = 1 << 48

Span = tuple[int, int]


def slots(book: int, moment: datetime) -> list[int]:
    at = (moment - EPOCH) // TICK
    return [_shelf(book, level) + at - at % width for level, width in enumerate(_WIDTHS)]


def spans(book: int, since: datetime) -> Iterator[Span]:
    """Half-open ranges of slots, which together hold once all that is filed at or after `since`."""
    start = max(0, (since - EPOCH) // TICK)
    for level, wider in enumerate((*_WIDTHS[1:], 0)):
        end = -(-start // wider) * wider if wider else _SHELF
        if start < end:
            yield _shelf(book, level) + start, _shelf(book, level) + end
        start = end


def spans_before(book: int, moment: datetime) -> list[Span]:
    """The slots that no sum from `moment` or later reads."""
    at = (moment - EPOCH) // TICK
    return [(_shelf(book, level), _shelf(book, level) + at) for level in range(len(_WIDTHS))]


def _shelf(book: int, level: int) -> int:
    return (book * len(_WIDTHS) + level) * _SHELF


def period(terms: Terms, now: datetime) -> tuple[datetime, datetime | None]:
    """Its first moment, and when the next starts. A rolling one has no next."""
    if terms.period == "rolling":
        return now - timedelta(seconds=terms.period_duration_seconds) + TICK, None
    zone = ZoneInfo(terms.time_zone or "UTC")
    today = now.astimezone(zone).date()
    if terms.period == "day":
        first, following = today, today + timedelta(1)
    elif terms.period == "week":
        first = today - timedelta(today.weekday())
        following = first + timedelta(7)
    elif terms.period == "month":
        first = today.replace(day=1)
        following = (first + timedelta(31)).replace(day=1)
    else:
        first, following = date(today.year, 1, 1), date(today.year + 1, 1, 1)
    return midnight(first, zone), midnight(following, zone)


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(UTC)
