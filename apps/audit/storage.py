"""The log's SQL. Sealing and verifying read too many rows for the ORM."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from apps.audit.protocol.entries import OBJECTS, OUTLINE
from apps.core.sql import Database

Row = Sequence[Any]

LAST_ID = "~"  # Every id sorts before it.
BODY = ", ".join(f"event.{it}" for it in (*OUTLINE, *OBJECTS))
BODY += ", CAST(event.details AS TEXT), event.salt"
WAITING = """FROM audit_pending WHERE organisation_id = %s AND event_id BETWEEN %s AND %s"""
OLDEST = f"{WAITING} ORDER BY event_id LIMIT %s"
WITH_BODIES = f"SELECT taken.event_id, {BODY} FROM taken LEFT JOIN audit_event event"
WITH_BODIES += " ON event.id = taken.event_id AND event.organisation_id = taken.organisation_id"
POSTGRESQL_TAKE = f"""
    WITH taken AS (
        DELETE FROM audit_pending WHERE ctid = ANY(ARRAY(SELECT ctid {OLDEST})) RETURNING *)
    {WITH_BODIES}"""
SQLITE_TAKE = f"WITH taken AS (SELECT * {OLDEST}) {WITH_BODIES}"
LEAF = "audit_leaf (organisation_id, position, commitment, hashes, event_id)"
LEAVES = f"""
    SELECT leaf.position, leaf.commitment, leaf.hashes, leaf.erased_by, {BODY}
    FROM audit_leaf leaf LEFT JOIN audit_event event
        ON event.id = leaf.event_id AND event.organisation_id || '' = leaf.organisation_id
    WHERE leaf.organisation_id = %s AND leaf.position >= %s AND leaf.position < %s
    ORDER BY leaf.position"""
UNACCOUNTED = """
    SELECT (SELECT count(*) FROM audit_event WHERE organisation_id = %s)
        - (SELECT count(event_id) FROM audit_leaf WHERE organisation_id = %s)
        - (SELECT count(*) FROM audit_pending WHERE organisation_id = %s)"""


class Stored(NamedTuple):
    position: int
    commitment: bytes
    hashes: bytes
    erased_by: int | None
    body: Row | None


def next_waiting_organisation(after: str) -> str | None:
    statement = "SELECT min(organisation_id) FROM audit_pending WHERE organisation_id > %s"
    return Database().fetch(statement, [after], prepare=False)[0][0]  # type: ignore[no-any-return]


def take_pending(organisation_id: str, limit: int, first: str, last: str) -> dict[str, Row | None]:
    """Takes the oldest off the queue. Gives each one's body by id, or `None` if that is gone."""
    database, bounds = Database(), (organisation_id, first, last, limit)
    if database.postgresql:
        # A backlog comes faster than statistics do, and each batch would sort the whole of it.
        database.fetch("SET LOCAL enable_sort = off", ())
        rows = database.fetch(POSTGRESQL_TAKE, bounds, prepare=False)
        database.fetch("SET LOCAL enable_sort TO DEFAULT", ())
    elif rows := database.fetch(SQLITE_TAKE, bounds):
        # SQLite has one writer, so nothing has joined this range since.
        database.fetch(f"DELETE {WAITING}", (organisation_id, first, max(it[0] for it in rows)))
    return {row[0]: row[1] and row[1:] for row in rows}


def insert_leaves(rows: Sequence[Row]) -> None:
    database = Database()
    raw = database.connection.connection
    with database.connection.wrap_database_errors:
        if not database.postgresql:
            raw.executemany(f"INSERT INTO {LEAF} VALUES (?, ?, ?, ?, ?)", rows)
            return
        with raw.cursor() as cursor, cursor.copy(f"COPY {LEAF} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text", "int8", "bytea", "bytea", "text"])
            for row in rows:
                copy.write_row(row)


def leaves(organisation_id: str, start: int, end: int) -> list[Stored]:
    rows = Database().fetch(LEAVES, (organisation_id, start, end), prepare=False)
    return [Stored(row[0], row[1], row[2], row[3], row[4] and row[4:]) for row in rows]


def unaccounted_events(organisation_id: str) -> int:
    """Those that are neither sealed nor waiting. One statement, so that it sees one moment."""
    return int(Database().fetch(UNACCOUNTED, [organisation_id] * 3, prepare=False)[0][0])
