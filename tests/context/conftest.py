from datetime import UTC, datetime, timedelta

import pytest
import time_machine


@pytest.fixture
def wait():
    """Stops the clock. Calling it moves the clock on."""
    with time_machine.travel(datetime.now(UTC), tick=False) as clock:
        yield lambda **span: clock.shift(timedelta(**span))


@pytest.fixture
def helper(owner):
    """An agent of `owner`."""
    return owner.new_party()
