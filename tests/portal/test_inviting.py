"""One link takes a new client through sign-up and consent."""

import re

import pytest
from django.test import Client

from apps.consent.services import readers
from apps.tenants.scope import scope
from tests.accounts.conftest import outbox, provider  # noqa: F401
from tests.consent.helpers import give, seat_of

CLIENT = {"purpose": "Lessons", "email": "new@example.org"}
LINK = r"/invitations/\w+"


def allow(admin, login, *, allowed=True):
    with scope(admin.organisation.id):
        readers.set_inviting(admin.actor, login.seat.id, allowed=allowed)


def invite(login, **form):
    return login.browser.post(f"{login.portal}/invite", CLIENT | form, follow=True).text


@pytest.fixture
def login(admin, coach):
    return seat_of(admin, coach, may_invite=True)


def test_inviting_is_switched_without_losing_clients(owner, admin, coach):
    login = seat_of(admin, coach)
    give(owner, coach)
    assert "Inviting new clients is off" in login.browser.get(f"{login.portal}/invite").text
    assert "until an admin allows it" in coach.post("/consent-requests", CLIENT).text
    allow(admin, login)
    link = re.search(LINK, invite(login))[0]
    assert Client().get(link).status_code == 200
    allow(admin, login, allowed=False)
    assert Client().get(link).status_code == 403
    assert owner.member.id in login.browser.get(login.portal).text


def test_a_client_joins_through_openid_connect_and_lands_on_the_form(login, provider):  # noqa: F811
    link, browser = re.search(LINK, invite(login))[0], Client()
    form = provider.visit(browser, invitation=link.rpartition("/")[2], next=link).url
    assert "asks for your consent" in browser.get(form).text
    browser.post(form, {"display_name": "Ottilie", "readers": login.seat.id, "ends": "2999-01-01"})
    assert "Ottilie" in login.browser.get(login.portal).text

    link = re.search(LINK, invite(login, purpose="Concerts"))[0]
    browser = Client()
    back = provider.visit(browser, invitation=link.rpartition("/")[2], next=link).url
    assert "Concerts" in browser.get(back, follow=True).text


def test_with_mail_the_inviter_gets_no_link_to_try(owner, login, outbox):  # noqa: F811
    pages = [invite(login, email=it) for it in ("new@example.org", "owner@example.org")]
    assert all("Invitation sent" in it and not re.search(LINK, it) for it in pages)
    assert [bool(re.search(LINK, it.body)) for it in outbox()] == [True, True]
