from datetime import UTC, datetime

import pytest
import time_machine

from apps.mandates import storage


@pytest.fixture
def clock(monkeypatch):
    """A clock that stands still until it is shifted. PostgreSQL's own would not follow it."""
    read = storage.clock
    monkeypatch.setattr(storage, "clock", lambda _=None: read())
    with time_machine.travel(datetime(2030, 3, 5, 12, tzinfo=UTC), tick=False) as traveller:
        yield traveller
