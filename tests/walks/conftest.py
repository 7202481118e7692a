import pytest

from tests.walks.world import World


@pytest.fixture
def world(owner):
    return World(owner)
