"""All of a party's people at once: as a spreadsheet, and as totals."""

from collections.abc import Iterator
from typing import Any

from django.http import StreamingHttpResponse
from django.utils import timezone

from apps.consent.disclosure import Disclosure, Only
from apps.consent.protocol import aggregates, fields
from apps.core import spreadsheets
from apps.core.paging import batches
from apps.portal import people
from apps.portal.people import Reader

COLUMNS = ("person_id", "display_name", "purpose", "consent_ends", "field", "value")
COUNTED = (fields.ACTIVITY, fields.PROGRESS)


def spreadsheet(reader: Reader, purpose: str) -> StreamingHttpResponse:
    """A row for each field of each consent."""
    rows = (row for it in _every(reader, purpose) for row in _rows(it))
    return spreadsheets.download("people.csv", COLUMNS, rows)


def totals(reader: Reader, purpose: str) -> dict[str, Any]:
    """Someone with two consents counts once."""
    counts: dict[str, dict[str, aggregates.Counts]] = {name: {} for name in COUNTED}
    today = timezone.now().date()
    for disclosure in _every(reader, purpose, COUNTED):
        if entries := disclosure.preferences.get(fields.PROGRESS):
            counts[fields.PROGRESS][disclosure.person_id] = aggregates.of_progress(entries, today)
        for name, found in disclosure.aggregates.items():
            counts[name][disclosure.person_id] = found
    return {name: aggregates.across(found.values(), today) for name, found in counts.items()}


def _every(reader: Reader, purpose: str, only: Only = None) -> Iterator[Disclosure]:
    for batch in batches(reader.consents_for(purpose).only("created_at")):
        yield from people.read(reader, batch, only)


def _rows(disclosure: Disclosure) -> Iterator[tuple[Any, ...]]:
    answer = disclosure.answer()
    start = disclosure.person_id, disclosure.public.get("display_name")
    values = disclosure.values | {
        f"{name}.{part}": it
        for name, counts in disclosure.aggregates.items()
        for part, it in counts.items()
        if part != "weeks"
    }
    for name, value in values.items() or [("", "")]:
        cell = fields.as_text(value) if isinstance(value, (list, dict)) else value
        yield *start, answer["purpose"], answer["expires_at"], name, cell
