"""What backup and restore do differently on SQLite and on PostgreSQL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from apps.transfers.backups.files import Row, Table

TRIGGER_FUNCTIONS = """
    SELECT DISTINCT tgfoid::regprocedure::text FROM pg_trigger
    WHERE NOT tgisinternal AND tgrelid = ANY(%s::regclass[])"""
# Virtual tables first: each takes tables of its own along.
SQLITE_TABLES = """
    SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'
    ORDER BY sql NOT LIKE 'CREATE VIRTUAL%'"""


def _is_postgresql() -> bool:
    return connection.vendor == "postgresql"


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query sees the same moment, and no writer waits."""
    with connection.cursor() as cursor:
        if _is_postgresql():
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
            return
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the writers' lock.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@contextmanager
def rebuilding(tables: list[str]) -> Iterator[None]:
    """One transaction for the schema and the rows, with every other writer kept out."""
    # SQLite's migrations need its checks off, which cannot be done within a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if _is_postgresql() and tables:
            connection.cursor().execute(f"LOCK TABLE {_quoted(tables)}")
        yield


def drop(tables: list[str]) -> None:
    """A PostgreSQL database may hold others' tables too, such as PCP's. A SQLite file is ours."""
    with connection.cursor() as cursor:
        if not _is_postgresql():
            for (name,) in cursor.execute(SQLITE_TABLES).fetchall():
                cursor.execute(f"DROP TABLE IF EXISTS {_quoted([name])}")
        elif tables:
            cursor.execute(TRIGGER_FUNCTIONS, [tables])
            functions = [name for (name,) in cursor.fetchall()]
            cursor.execute(f"DROP TABLE {_quoted(tables)}")
            for name in functions:
                cursor.execute(f"DROP FUNCTION {name}")


def fill(table: Table, rows: Iterable[Row]) -> None:
    """In place of whatever a migration put there."""
    target = f"{_quoted([table.name])} ({_quoted(table.columns)})"
    raw = connection.connection
    with connection.wrap_database_errors:
        raw.execute(f"DELETE FROM {_quoted([table.name])}")
        if not _is_postgresql():
            places = ", ".join("?" * len(table.columns))
            raw.executemany(f"INSERT INTO {target} VALUES ({places})", rows)
            return
        with raw.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def analyse(tables: Iterable[str]) -> None:
    """Or PostgreSQL plans the first queries for empty tables."""
    if _is_postgresql():
        connection.cursor().execute(f"ANALYZE {_quoted(tables)}")
