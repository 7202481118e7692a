"""Deleted rows are zeroed in SQLite's file, but their old pages linger in its write-ahead log."""

from django.db import connection

WAIT_MILLISECONDS = 500  # Writers wait with us.


def empty() -> bool:
    """Gives `False` if a reader still needs the old pages."""
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {WAIT_MILLISECONDS}")
        try:
            is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return not is_busy
