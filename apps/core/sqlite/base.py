"""Django's SQLite backend, with a queue for writers.

SQLite's own waiting sleeps and retries, so under load the lock lies idle and an unlucky
writer starves. Here a transaction first waits its turn on locks that wake it at once.
"""

import fcntl
import os
import threading
from functools import cache
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base, operations


class WriterQueue:
    def __init__(self, path: str) -> None:
        self.threads = threading.Lock()
        self.processes = os.open(f"{path}-writer", os.O_CREAT | os.O_RDWR, 0o600)

    def enter(self, timeout: float) -> None:
        if not self.threads.acquire(timeout=timeout):
            raise OperationalError("database is locked")
        try:
            fcntl.flock(self.processes, fcntl.LOCK_EX)
        except BaseException:
            self.threads.release()
            raise

    def leave(self) -> None:
        fcntl.flock(self.processes, fcntl.LOCK_UN)
        self.threads.release()


@cache
def writer_queue(path: str, process_id: int) -> WriterQueue:
    """One for each process: a forked child must not share its parent's file lock."""
    return WriterQueue(path)


_finding_queue = threading.Lock()


class DatabaseOperations(operations.DatabaseOperations):
    def execute_sql_flush(self, sql_list: Any) -> None:
        """A flush passes the triggers that guard rows, as PostgreSQL's TRUNCATE does."""
        with self.connection.cursor() as cursor:
            cursor.execute(
                "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND sql LIKE '%RAISE(%'"
            )
            guards = dict(cursor.fetchall())
        dropping = [f"DROP TRIGGER {self.quote_name(name)}" for name in guards]
        super().execute_sql_flush([*dropping, *sql_list, *guards.values()])


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    queue: WriterQueue
    has_turn = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        path = str(self.settings_dict["NAME"])
        try:
            # Private whatever the folder's mode; SQLite gives its other files the same mode.
            if not os.path.exists(path):  # noqa: PTH110
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            with _finding_queue:
                self.queue = writer_queue(path, os.getpid())
        except OSError as error:
            raise OperationalError(str(error)) from error
        return super().get_new_connection(conn_params)

    def _start_transaction_under_autocommit(self) -> None:
        self.queue.enter(self.settings_dict["OPTIONS"]["timeout"])
        self.has_turn = True
        try:
            with self.wrap_database_errors:
                self.connection.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._end_turn()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]
        self._end_turn()  # After a failed commit, the rollback that follows ends the turn.

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self.has_turn:
            self.has_turn = False
            self.queue.leave()
