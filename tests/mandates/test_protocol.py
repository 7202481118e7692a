import fnmatch
import unicodedata
from collections import Counter
from datetime import UTC, datetime, timedelta

import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from apps.mandates.protocol import drift, names, receipts, windows
from apps.mandates.protocol.terms import Terms

NOW = datetime(2030, 3, 5, 12, tzinfo=UTC)
# Near the edges of every width of slot.
ticks = st.builds(
    lambda power, count, off: (1 << 40) + count * (1 << power) + off,
    st.sampled_from([0, 9, 16, 23, 30]),
    st.integers(-3, 3),
    st.integers(-2, 2),
)


@given(st.lists(st.tuples(ticks, st.integers(1, 99), st.sampled_from([0, 1]))), ticks)
def test_slots_add_up_exactly_what_lies_after_a_moment(filed, since):
    def at(tick):
        return windows.EPOCH + tick * windows.TICK

    books = Counter()
    for tick, amount, book in filed:
        books.update(dict.fromkeys(windows.slots(book, at(tick)), amount))
    for wanted in (windows.SPENT, windows.HELD):
        spans = list(windows.spans(wanted, at(since)))
        found = sum(it for slot, it in books.items() for low, high in spans if low <= slot < high)
        assert found == sum(it for tick, it, book in filed if book == wanted and tick >= since)
        pruned = windows.spans_before(wanted, at(since))
        assert not any(low < end and start < high for low, high in spans for start, end in pruned)


@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(["America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Beirut"]),
    st.sampled_from(["day", "week", "month", "year"]),
)
def test_calendar_periods_follow_each_other_without_a_gap(now, zone, period):
    terms = Terms.read({"authorities": ["buy"], "period": period, "time_zone": zone})
    start, end = windows.period(terms, now)
    assert start <= now < end
    assert windows.period(terms, end)[0] == end
    assert windows.period(terms, end - windows.TICK)[0] == start


@given(st.text(), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_a_name_folds_alike_in_any_form(name, form):
    folded = names.fold(name)
    assert names.fold(unicodedata.normalize(form, name)) == names.fold(name.lower()) == folded
    assert names.fold(folded) == folded


@given(st.text("ab*", max_size=7), st.text("ab", max_size=7))
def test_wildcards_agree_with_the_standard_library(pattern, name):
    assert names.matches([pattern], name) == fnmatch.fnmatchcase(name, pattern)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(10**15), 10**15) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("abz_.09"), inner),
        max_leaves=8,
    )
)
def test_the_quick_canonical_form_is_rfc_8785(value):
    assert receipts.canonical(value) == rfc8785.dumps(value)


def test_each_sign_of_drift():
    def kinds(recent=(), **changes):
        usual = [drift.Spend(NOW - timedelta(8 + n), 100, f"Shop {n % 2}") for n in range(10)]
        history = drift.History(timedelta(60), 100, 400, [*usual, *recent])._replace(**changes)
        return [(it.kind, it.is_grave) for it in drift.findings(history, NOW)]

    assert kinds([drift.Spend(NOW, 150, "Other")], this_week=200, approved=8, denied=2) == []
    assert kinds(this_week=201) == [("spend_rate", False)]
    assert kinds(this_week=301) == [("spend_rate", True)]
    assert kinds(this_week=999, age=timedelta(13)) == []
    assert kinds([drift.Spend(NOW, 151, "Other")]) == [("amount_creep", False)]
    assert kinds([drift.Spend(NOW, 100, "SHOP 1")] * 3) == [("vendor_concentration", False)]
    assert kinds([drift.Spend(NOW - timedelta(hours=9), 100, "Other")]) == [("odd_timing", False)]
    assert kinds(approved=9, denied=1) == [("override_rate", False)]
