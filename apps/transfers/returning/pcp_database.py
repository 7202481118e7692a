"""Copies PCP's tables, as they are at one moment, into the shape of its export. It only reads."""

from collections.abc import Iterator
from typing import IO, Any

import orjson
import psycopg
from psycopg import sql

from apps.core import http
from apps.core.errors import Invalid
from apps.core.payloads import validate
from apps.transfers.returning.rows import Hash

ORDER_OF_TABLE = {
    "topics": "created_at, id",
    "sessions": "created_at, id",
    "messages": "session_id, ordinal",
    "compactions": "created_at, id",
    "session_tokens": "created_at, id",
    "events": "created_at, id",
}
NEEDED = ("sessions", "messages")
ROWS_AT_ONCE = 200

Connection = psycopg.Connection[tuple[Any, ...]]


def copy(url: str, file: IO[bytes]) -> Hash | None:
    """Gives the hash of the admin token, if its user chose it. PCP itself replaces the others."""
    if not url.startswith(("postgres://", "postgresql://")):
        raise Invalid("PCP's DATABASE_URL must start with postgres:// or postgresql://.")
    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # Its message would quote the password.
        raise Invalid("PCP's DATABASE_URL is malformed, or has an unknown option.") from None
    try:
        with psycopg.connect(url, connect_timeout=10, prepare_threshold=None) as pcp:
            pcp.read_only, pcp.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
            tables = [name for name in ORDER_OF_TABLE if _exists(pcp, name)]
            if missing := [name for name in NEEDED if name not in tables]:
                raise Invalid(f"That is not PCP's database: it has no table `{missing[0]}`.")
            document = {"export_version": "0.1", **{name: _rows(pcp, name) for name in tables}}
            file.writelines(http.json_chunks(document))
            return _admin_token(pcp)
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise Invalid(f"PCP's database cannot be read: {cause}") from None


def _exists(pcp: Connection, table: str) -> bool:
    return pcp.execute("SELECT to_regclass(%s) IS NOT NULL", [table]).fetchall() == [(True,)]


def _rows(pcp: Connection, table: str) -> Iterator[list[orjson.Fragment]]:
    name = sql.Identifier(table)
    described = pcp.execute(sql.SQL("SELECT * FROM {} LIMIT 0").format(name)).description or []
    columns = sql.SQL(", ").join(
        sql.SQL("{}::json" if it.name.endswith("_json") else "{}").format(sql.Identifier(it.name))
        for it in described
    )
    query = sql.SQL("SELECT to_json(it)::text FROM (SELECT {} FROM {}) it ORDER BY {}")
    with pcp.cursor("rows") as cursor:
        cursor.execute(query.format(columns, name, sql.SQL(ORDER_OF_TABLE[table])))
        while batch := cursor.fetchmany(ROWS_AT_ONCE):
            yield [orjson.Fragment(text) for (text,) in batch]


def _admin_token(pcp: Connection) -> Hash | None:
    found = _exists(pcp, "ui_auth") and pcp.execute("SELECT to_json(it) FROM ui_auth it").fetchone()
    return validate(Hash, found[0]) if found and found[0].get("source") == "user" else None
