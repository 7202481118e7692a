"""A backup file: gzipped JSON Lines. A header, each table's name and rows, and an end mark."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, NamedTuple

import orjson
from pydantic import Field, TypeAdapter

from apps.core.errors import Invalid

FORMAT = "retinue-backup"
VERSION = 1
OPENING = b'{"format":"%s"' % FORMAT.encode()

Row = list[Any]


class Header(NamedTuple):
    release: str
    created_at: str
    migrations: list[tuple[str, str]]
    # One organisation's, which shows whether a secret fits.
    wrapped_key: Annotated[str, Field(pattern="^([0-9a-f]{2})+$")]


class Table(NamedTuple):
    name: str
    columns: list[str]
    rows: Iterable[Row]


def write(file: IO[bytes], header: Header, tables: Iterable[Table]) -> int:
    """Gives the number of rows."""
    count = 0
    with gzip.GzipFile("", "wb", 1, file) as packed:

        def line(value: object) -> None:
            packed.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))

        line({"format": FORMAT, "version": VERSION, **header._asdict()})
        for table in tables:
            line({"table": table.name, "columns": table.columns})
            for row in table.rows:
                line(row)
                count += 1
        line({"rows": count})
    return count


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Mode 0600. It gets its name only when it is whole and on the disk."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def is_backup(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return file.read(len(OPENING)) == OPENING
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


class Reader:
    """Damage is found by the end at the latest, so commit nothing until `tables` is used up."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = gzip.GzipFile(fileobj=file)
        try:
            is_ours = self._file.read(len(OPENING)) == OPENING
        except gzip.BadGzipFile:
            is_ours = False
        except (EOFError, zlib.error):
            raise _damaged() from None
        if not is_ours:
            raise Invalid(
                "The file is not one that `retinue backup` wrote. "
                "A person's archive or an export goes to `retinue import_chats`."
            )
        given = self._next(OPENING)
        try:
            if given["version"] > VERSION:
                raise too_new(given["release"])
            self.header = TypeAdapter(Header).validate_python([*map(given.get, Header._fields)])
        except (KeyError, TypeError, ValueError):
            raise _damaged() from None
        self.count = 0

    def _next(self, start: bytes = b"") -> Any:
        try:
            return orjson.loads(start + self._file.readline())
        except (gzip.BadGzipFile, EOFError, zlib.error, orjson.JSONDecodeError):
            raise _damaged() from None

    def tables(self) -> Iterator[Table]:
        self._mark = self._next()
        while isinstance(self._mark, dict) and self._mark.keys() == {"table", "columns"}:
            yield Table(self._mark["table"], self._mark["columns"], self._rows())
        if self._mark != {"rows": self.count}:
            raise _damaged()
        self._next(b"0")  # Reading past the end is what checks gzip's checksum.

    def _rows(self) -> Iterator[Row]:
        while isinstance(line := self._next(), list):
            self.count += 1
            yield line
        self._mark = line


def _damaged() -> Invalid:
    return Invalid("The backup is cut off or damaged. Copy it again, or use an earlier one.")


def too_new(release: str) -> Invalid:
    return Invalid(f"The backup is from a later release ({release}). Upgrade Retinue first.")
