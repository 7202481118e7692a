"""Worlds are built once for many tests. Each test gets copies, and its changes are rolled back."""

from contextlib import contextmanager
from copy import deepcopy

import pytest
from django.db import transaction

from tests.people import Person
from tests.walks.world import World


@contextmanager
def _worlds(blocker, *people):
    with blocker.unblock(), transaction.atomic():
        yield [World(Person(*person)) for person in people]
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def built_world(django_db_setup, django_db_blocker):
    with _worlds(django_db_blocker, ("owner@example.org", "first", "member")) as (world,):
        yield world


@pytest.fixture(scope="class")
def built_strangers(built_world, django_db_blocker):
    with _worlds(
        django_db_blocker,
        ("neighbour@example.org", "first", "member"),
        ("manager@example.org", "first", "admin"),
        ("foreigner@example.net", "third", "admin"),
    ) as worlds:
        yield worlds


@pytest.fixture
def world(built_world, db):
    return deepcopy(built_world)


@pytest.fixture
def strangers(built_strangers, db):
    """The worlds of a colleague, an admin and an outsider. For tests in a class of their own."""
    return deepcopy(built_strangers)
