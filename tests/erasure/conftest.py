import pytest
from django.db import connection

from apps.core.sqlite import journal


@pytest.fixture(autouse=True)
def journal_is_left_inside_a_transaction(monkeypatch):
    """Most tests run in one, where SQLite cannot empty it. `test_files.py` does not."""
    empty = journal.empty
    monkeypatch.setattr(journal, "empty", lambda: connection.in_atomic_block or empty())
