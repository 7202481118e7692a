"""CSV in which no cell is a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from django.http import StreamingHttpResponse

from apps.core import http
from apps.core.text import timestamp

CHUNK_CHARACTERS = 64 * 1024

# Where lists are separated by `;` or a tab, a spreadsheet starts a new cell after each of them.
_CELL_START = re.compile(r"""(?:^|[;\t\r\n])[\s"\u200b\ufeff]*+""")
_SIGNS = frozenset("-+=@\uff0b\uff0d\uff1d\uff20")


def cell(value: object) -> str:
    """Numbers stay numbers, also negative ones. Text that could be a formula gets a `'`."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float, Decimal)):
        return str(value)
    if isinstance(value, datetime):
        return timestamp(value)
    return _CELL_START.sub(_defused, str(value))


def _defused(start: re.Match[str]) -> str:
    following = start.string[start.end() : start.end() + 1]
    return f"{start[0]}'" if following in _SIGNS else start[0]


def chunks(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel does not read UTF-8.
    writer = csv.writer(text)
    writer.writerow(map(cell, header))
    for row in rows:
        writer.writerow(map(cell, row))
        if text.tell() > CHUNK_CHARACTERS:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def download(
    filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> StreamingHttpResponse:
    """`rows` may be a generator that queries. `filename` is ours, never a user's text."""
    response = http.stream(chunks(header, rows), "text/csv; charset=utf-8")
    response["Content-Disposition"] = f'attachment; filename="{filename}"'
    return response
