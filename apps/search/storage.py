"""All SQL that differs between the databases: GIN on PostgreSQL, FTS5 on SQLite.

Neither sees a word. They index hashes of terms, keyed for each person, so one person's lists
are not lengthened by another's, and a copy of the index cannot be read without the secret.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import orjson
from django.db import transaction

from apps.core.sql import Database
from apps.search.entries import SESSION_SHIFT, Draft
from apps.search.retrieval import Lookup
from apps.tenants.models import organisation_key
from apps.tenants.scope import scoped_organisation

ALWAYS = (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))
SCRUB_PAGES = 200

# Without statistics, or with those of a table that was small a minute ago, the planner may choose
# to read a whole table.
PLANNER = """SELECT set_config(name, 'off', true)
    FROM unnest(ARRAY['enable_seqscan', 'enable_hashjoin', 'enable_mergejoin']) name"""

INSERT = "INSERT INTO search_entry (organisation_id, id, progress_id, compaction_id, at, keys)"
POSTGRESQL_INSERT = f"""{INSERT}
    SELECT %s, (r->>0)::bigint, (r->>1)::bigint, r->>2, (r->>3)::timestamptz,
        string_to_array(r->>4, ' ')::int[]
    FROM jsonb_array_elements(%s::jsonb) r"""
# One statement, in the order of ids: otherwise FTS5 writes a segment for each row.
SQLITE_INSERT = f"""{INSERT}
    SELECT %s, json_extract(value, '$[0]'), json_extract(value, '$[1]'),
        json_extract(value, '$[2]'), json_extract(value, '$[3]'), json_extract(value, '$[4]')
    FROM json_each(%s)"""

_FINDS = """SELECT array_agg(id) FROM search_entry
    WHERE organisation_id = %s AND at >= %s AND at < %s AND keys @> (r->>0)::int[]"""
POSTGRESQL_FIND = f"""
    SELECT CASE WHEN r->>1 = '{{}}' THEN ({_FINDS}) ELSE ({_FINDS} AND keys && (r->>1)::int[]) END
    FROM jsonb_array_elements(%s::jsonb) WITH ORDINALITY AS given (r, n) ORDER BY n"""
SQLITE_FIND = "SELECT json_group_array(rowid) FROM search_keys WHERE search_keys MATCH %s"
SQLITE_FIND_BETWEEN = """
    SELECT json_group_array(id) FROM search_keys CROSS JOIN search_entry ON id = search_keys.rowid
    WHERE search_keys MATCH %s AND organisation_id = %s AND at >= %s AND at < %s"""

_GIVEN = "WITH given (n, session, low, high) AS ({given})"
_COLUMNS = "n, m.id, ordinal, role, base_model, provider_timestamp, created_at, content"
_IN_SPANS = """FROM given CROSS JOIN recording_message m
    WHERE session_id = session AND ordinal >= low AND ordinal <= high AND organisation_id = %s"""
READ = f"{_GIVEN} SELECT {_COLUMNS} {_IN_SPANS}"
# Takes a message from each span in turn, until their text is as long as allowed.
READ_SOME = f"""{_GIVEN},
    chosen AS (
        SELECT n, m.id, sum({{size}}) OVER (ORDER BY {{depth}}, n) - {{size}} AS taken {_IN_SPANS})
    SELECT {_COLUMNS} FROM chosen CROSS JOIN recording_message m
    WHERE m.id = chosen.id AND taken < %s"""
POSTGRESQL_READ = {
    "given": """SELECT (r->>0)::int, r->>1, (r->>2)::int, (r->>3)::int
        FROM jsonb_array_elements(%s::jsonb) r""",
    "size": "octet_length(content)",
}
SQLITE_READ = {
    "given": """SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'),
        json_extract(value, '$[2]'), json_extract(value, '$[3]') FROM json_each(%s)""",
    "size": "length(CAST(content AS BLOB))",
}


class Keys(dict[str, str]):
    """The key of each term, for one person. A clash only adds a candidate, which is then read."""

    def __init__(self, owner_id: str) -> None:
        key = organisation_key(str(scoped_organisation()))
        self.keyed = hashlib.blake2b(
            f"{owner_id}\n".encode(), key=key, person=b"search", digest_size=4
        )

    def __missing__(self, term: str) -> str:
        digest = self.keyed.copy()
        digest.update(term.encode())
        key = self[term] = str(int.from_bytes(digest.digest()) >> 1)
        return key


class Span(NamedTuple):
    number: int
    session_id: str
    low: int
    high: int


class Stored(NamedTuple):
    number: int
    id: str
    ordinal: int
    role: str
    model: str
    at: datetime  # When it was said, if that is known; otherwise when it was recorded.
    recorded_at: datetime
    text: str


@contextmanager
def by_index() -> Iterator[None]:
    """`find` and `read` run within this."""
    database = Database()
    if database.postgresql:
        with transaction.atomic(savepoint=False):
            database.fetch(PLANNER, ())
            yield
    else:
        yield


def insert(owner_id: str, drafts: Sequence[Draft]) -> None:
    database, key_of = Database(), Keys(owner_id).__getitem__
    rows = [
        (
            draft.id,
            draft.id >> SESSION_SHIFT,
            draft.compaction_id,
            draft.at if database.postgresql else database.adapt(draft.at),
            " ".join(map(key_of, draft.terms)),
        )
        for draft in sorted(drafts, key=lambda draft: draft.id)
    ]
    statement = POSTGRESQL_INSERT if database.postgresql else SQLITE_INSERT
    database.fetch(statement, (scoped_organisation(), orjson.dumps(rows).decode()))


def find(
    owner_id: str, lookups: Sequence[Lookup], period: tuple[datetime, datetime]
) -> list[list[int]]:
    """For each lookup, the ids of entries. The caller keeps those of the sessions in its reach."""
    database, key_of = Database(), Keys(owner_id).__getitem__
    keyed = [(list(map(key_of, it.every)), list(map(key_of, it.some))) for it in lookups]
    bounds = (scoped_organisation(), *period)
    if database.postgresql:
        arrays = orjson.dumps([["{" + ",".join(keys) + "}" for keys in it] for it in keyed])
        found = database.fetch(POSTGRESQL_FIND, (*bounds, *bounds, arrays.decode()))
        return [ids or [] for (ids,) in found]
    statement, rest = (SQLITE_FIND, ()) if period == ALWAYS else (SQLITE_FIND_BETWEEN, bounds)
    matches = (
        " AND ".join([*every, f"({' OR '.join(some)})"] if some else every) for every, some in keyed
    )
    return [orjson.loads(database.fetch(statement, (match, *rest))[0][0]) for match in matches]


def read(spans: Sequence[Span], *, most_bytes: int = 0, from_end: bool = False) -> list[Stored]:
    if not spans:
        return []
    database = Database()
    statement, limits = (READ_SOME, [most_bytes]) if most_bytes else (READ, [])
    statement = statement.format(
        depth="high - ordinal" if from_end else "ordinal - low",
        **(POSTGRESQL_READ if database.postgresql else SQLITE_READ),
    )
    given = orjson.dumps(list(map(tuple, spans))).decode()
    rows = database.fetch(statement, (given, scoped_organisation(), *limits))
    return [
        Stored(n, id, ordinal, role, model, _utc(said or seen), _utc(seen), text)
        for n, id, ordinal, role, model, said, seen, text in rows
    ]


def _utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def requests_served() -> int:
    """A count that rises about as fast as requests come. On SQLite, only those that write."""
    database = Database()
    if database.postgresql:
        statement = (
            "SELECT xact_commit / 2 FROM pg_stat_database WHERE datname = current_database()"
        )
    else:
        statement = "SELECT coalesce(max(rowid), 0) FROM audit_event"
    return int(database.fetch(statement, ())[0][0])


def settle() -> None:
    """Every lookup reads the whole of GIN's list of recent entries, so it is best left empty."""
    database = Database()
    if database.postgresql:
        database.fetch("SELECT gin_clean_pending_list('entry_by_keys')", ())


def pages_to_scrub() -> int:
    """About how many pages a scrub rewrites."""
    database = Database()
    if database.postgresql:
        return 0
    return int(database.fetch("SELECT count(*) FROM search_keys_idx", ())[0][0])


def scrub_slice() -> bool:
    """Rewrites a part of the index without deleted keys. Says whether more waits.

    FTS5 only marks them as deleted until its segments merge. On PostgreSQL, vacuum does this.
    """
    database = Database()
    if database.postgresql or not database.fetch("SELECT 1 FROM search_scrub", ()):
        return False
    with transaction.atomic():
        is_running = bool(database.fetch("SELECT 1 FROM search_scrub WHERE state = 'running'", ()))
        if not is_running:
            database.fetch("UPDATE search_scrub SET state = 'running'", ())
        # A negative number begins a merge of all segments, and a positive one goes on with it.
        pages = SCRUB_PAGES if is_running else -SCRUB_PAGES
        before = database.connection.connection.total_changes
        database.fetch("INSERT INTO search_keys (search_keys, rank) VALUES ('merge', %s)", (pages,))
        if database.connection.connection.total_changes - before >= 2:
            return True
        database.fetch("DELETE FROM search_scrub WHERE state = 'running'", ())
    return False
