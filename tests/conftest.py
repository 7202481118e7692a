import os

import pytest
from django.core.management import call_command
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

import config.celery  # noqa: F401 - as the `retinue` command does
from apps.tenants.scope import scope
from tests.instance import Instance, scratch_database
from tests.people import Person

pytest_plugins = ["tests.auditing", "tests.browser"]

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Migrating founds the instance. Tests start from nothing instead."""
    with django_db_blocker.unblock():
        call_command("flush", interactive=False, verbosity=0)


@pytest.fixture(autouse=True)
def quick_settings(settings):
    settings.WHITENOISE_AUTOREFRESH = True  # Or each new client would index the static files.
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def owner(db):
    return Person("owner@example.org", "first", "member")


@pytest.fixture
def colleague(db):
    return Person("colleague@example.org", "first", "member")


@pytest.fixture
def admin(db):
    return Person("admin@example.org", "first", "admin")


@pytest.fixture
def outsider(db):
    return Person("outsider@example.net", "second", "admin")


@pytest.fixture
def in_scope(owner):
    """For tests that use the ORM or call services themselves."""
    with scope(owner.organisation.id):
        yield


@pytest.fixture
def agent(owner):
    """An agent with the token of a new, empty session of `owner`."""
    return owner.new_session()


@pytest.fixture
def instance(tmp_path):
    """Not started. It uses the same kind of database and broker as the other tests."""
    server_url = os.environ.get("DATABASE_URL", "")
    with (
        scratch_database(server_url if server_url.startswith("postgres") else "") as database_url,
        Instance(tmp_path, database_url, os.environ.get("REDIS_URL", "")) as instance,
    ):
        yield instance


def pytest_itemcollected(item):
    if {"chromium", "instance"} & set(item.fixturenames):
        item.add_marker("system")
