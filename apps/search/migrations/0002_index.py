from collections.abc import Callable
from typing import Any

from django.db import migrations

POSTGRESQL = ["CREATE INDEX entry_by_keys ON search_entry USING gin (keys)"]
UNDO_POSTGRESQL = ["DROP INDEX entry_by_keys"]

ADD = "INSERT INTO search_keys (rowid, keys) VALUES (new.id, new.keys);"
REMOVE = """
    INSERT INTO search_keys (search_keys, rowid, keys) VALUES ('delete', old.id, old.keys);
    INSERT OR IGNORE INTO search_scrub VALUES ('due');"""
# A later migration that makes SQLite rebuild search_entry must create these triggers again.
SQLITE = [
    """CREATE VIRTUAL TABLE search_keys USING fts5 (
        keys, content=search_entry, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)""",
    "CREATE TABLE search_scrub (state text PRIMARY KEY)",
    f"CREATE TRIGGER entry_added AFTER INSERT ON search_entry BEGIN {ADD} END",
    f"CREATE TRIGGER entry_removed AFTER DELETE ON search_entry BEGIN {REMOVE} END",
    f"CREATE TRIGGER entry_changed AFTER UPDATE ON search_entry BEGIN {REMOVE} {ADD} END",
]
UNDO_SQLITE = [
    *(f"DROP TRIGGER entry_{event}" for event in ("added", "removed", "changed")),
    "DROP TABLE search_scrub",
    "DROP TABLE search_keys",
]


def run(**statements: list[str]) -> Callable[[Any, Any], None]:
    def operation(_: Any, editor: Any) -> None:
        for statement in statements[editor.connection.vendor]:
            editor.execute(statement)

    return operation


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [
        migrations.RunPython(
            run(postgresql=POSTGRESQL, sqlite=SQLITE),
            run(postgresql=UNDO_POSTGRESQL, sqlite=UNDO_SQLITE),
        )
    ]
