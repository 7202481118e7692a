import pytest

from tests.consent.helpers import PROFILE


@pytest.fixture
def profile(owner):
    return owner.post("/profiles", PROFILE)["id"]


@pytest.fixture
def coach(admin):
    return admin.new_party("coach")
