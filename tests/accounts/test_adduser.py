from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError
from django.test import Client

from tests.accounts.logins import (
    SECOND_STEP,
    actions,
    adduser,
    operator_link,
    places,
    post,
    sign_in,
    turn_on_app,
    with_password,
)
from tests.people import Api

pytestmark = pytest.mark.django_db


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
        (["owner@example.org", "--org", "other", "--same-person"], "--org in which"),
    ],
)
def test_bad_arguments_name_their_cause(owner, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        adduser(*arguments)


NOTICE = "operator made a sign-in link"


def test_on_an_existing_login_it_is_audited_everywhere_and_the_person_is_told(
    owner, outsider, outbox
):
    person = with_password(owner)
    assert NOTICE not in person.get("/accounts/security").text
    operator = post(operator_link("owner@example.org", "--org", "second"))
    assert "login.operator_entry" in actions(owner)
    assert "login.operator_entry" in actions(outsider)
    assert outbox()[-1].to == ["owner@example.org"]
    assert NOTICE in outbox()[-1].body

    operator.post("/accounts/notice")
    assert NOTICE not in operator.get("/accounts/security").text
    assert NOTICE in person.get("/accounts/security").text
    person.post("/accounts/notice")
    assert NOTICE not in sign_in("owner@example.org").get("/accounts/security").text


def test_a_new_login_is_asked_to_set_a_password_and_gets_no_warning():
    page = post(operator_link("ada@example.org")).get("/accounts/security").text
    assert "Your link worked once" in page
    assert NOTICE not in page


def test_lost_second_factors_go_only_when_the_operator_says_so(owner):
    before = with_password(owner)
    turn_on_app(before)
    arguments = ("owner@example.org", "--org", "first")
    assert post(operator_link(*arguments)).answer.url == SECOND_STEP
    assert places(post(operator_link(*arguments, "--reset-second-factors"))) == ["first"]
    assert places(before) == []
    assert "login.second_factors_reset" in actions(owner)
