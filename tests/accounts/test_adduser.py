import io
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.people import Api

pytestmark = pytest.mark.django_db


def adduser(*arguments):
    output = io.StringIO()
    call_command("adduser", *arguments, stdout=output)
    return output.getvalue().splitlines()


def test_it_creates_what_is_missing_and_ends_with_a_token():
    arguments = ("Ada@Example.org", "--org", "mill", "--role", "admin", "--print-token")
    first, second = (Api(adduser(*arguments)[-1]).get("/me").json for _ in range(2))
    assert first == second
    assert (first["email"], first["organisation"], first["role"]) == (
        "ada@example.org",
        "mill",
        "admin",
    )


def test_the_link_signs_in_once_and_a_preview_does_not_use_it_up():
    link = urlsplit(adduser("ada@example.org")[-1]).path
    assert Client().get(link).status_code == 200
    assert Client().post(link).url == "/dashboard"
    assert "already used" in Client().post(link).text


def test_the_link_expires(time_machine):
    time_machine.move_to("2027-01-01")
    link = urlsplit(adduser("ada@example.org")[-1]).path
    time_machine.shift(86401)
    assert "expired" in Client().post(link).text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "valid email"),
        (["a@example.org", "--org", "two words"], "slug"),
        (["a@example.org", "--role", "stakeholder", "--print-token"], "stakeholder"),
        (["owner@example.org", "--org", "first", "--role", "admin"], "already .* as member"),
    ],
)
def test_bad_arguments_name_their_cause(owner, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        adduser(*arguments)
