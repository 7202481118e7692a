import json

import pytest
from allauth.mfa.models import Authenticator
from django.test import Client
from fido2.utils import websafe_encode

from apps.accounts import members
from apps.tenants.scope import scope
from tests.accounts.logins import (
    OTHER_PASSWORD,
    SECOND_STEP,
    actions,
    app_code,
    mailed_path,
    operator_link,
    places,
    post,
    sign_in,
    turn_on_app,
    with_password,
)
from tests.people import Person

EMAIL = "owner@example.org"


@pytest.mark.parametrize("way", ["password", "token", "link", "provider", "reset"])
def test_every_way_in_asks_for_it(way, owner, provider, outbox):
    first = with_password(owner)
    provider.visit(first, "/accounts/provider")
    key, _ = turn_on_app(first)
    if way == "provider":
        browser = Client()
        browser.answer = provider.visit(browser)
    elif way == "reset":
        post("/login/forgot", email=EMAIL)
        post(mailed_path(outbox()[-1]), password=OTHER_PASSWORD)
        browser = sign_in(EMAIL, OTHER_PASSWORD)
    elif way == "link":
        browser = post(operator_link(EMAIL, "--org", "first"))
    else:
        browser = sign_in(EMAIL) if way == "password" else post("/login", token=owner.token)
    assert browser.answer.url == SECOND_STEP
    assert "Incorrect code" in browser.post(SECOND_STEP, {"code": app_code(key, 5)}).text
    assert browser.post(SECOND_STEP, {"credential": "{}"}).status_code == 200
    assert places(browser) == []
    assert browser.post(SECOND_STEP, {"code": app_code(key, 1)}).url == "/dashboard"
    assert places(browser) == ["first"]


def test_a_token_stays_confined_after_the_second_step(owner):
    Person(EMAIL, "second", "member")
    browser = with_password(owner)
    key, _ = turn_on_app(browser)
    assert browser.post("/login", {"token": owner.token}).url == SECOND_STEP
    browser.post(SECOND_STEP, {"code": app_code(key, 1)})
    assert places(browser) == ["first"]
    assert browser.post("/accounts/app/remove").status_code == 403


def test_a_code_works_once_and_guesses_are_throttled(owner):
    key, codes = turn_on_app(with_password(owner))
    for code in (app_code(key, 1), codes[0]):
        tries = [sign_in(EMAIL).post(SECOND_STEP, {"code": code}).status_code for _ in range(2)]
        assert tries == [302, 200]
    browser = sign_in(EMAIL)
    for _ in range(4):
        browser.post(SECOND_STEP, {"code": "0"})
    assert "Too many" in browser.post(SECOND_STEP, {"code": codes[1]}).text


def test_turning_it_on_signs_out_browsers_that_never_passed_it(owner):
    browser, earlier = with_password(owner), post("/login", token=owner.token)
    turn_on_app(browser)
    assert (places(browser), places(earlier)) == (["first"], [])


def test_secrets_are_shown_once_and_encrypted_and_changes_are_audited(owner):
    browser = with_password(owner)
    key, codes = turn_on_app(browser)
    assert key not in str(list(Authenticator.objects.values()))
    assert codes[0] not in browser.get("/accounts/codes").text
    assert 'id="codes"' in browser.post("/accounts/codes/replace", follow=True).text
    assert sign_in(EMAIL).post(SECOND_STEP, {"code": codes[0]}).status_code == 200
    browser.post("/accounts/app/remove")
    assert places(sign_in(EMAIL)) == ["first"]
    changes = {"second_factor_added", "recovery_codes_replaced", "second_factor_removed"}
    assert {f"login.{change}" for change in changes} <= set(actions(owner))


def test_an_organisation_that_requires_it_is_closed_without_it(admin):
    elsewhere = Person("admin@example.org", "second", "member")
    admin.new_topic(title="Zanzibar")
    browser, by_token = with_password(admin), post("/login", token=admin.token)
    with scope(admin.organisation.id):
        members.update_organisation(admin.actor, requires_second_factor=True)
    for client in (browser, by_token):
        for path in ("/dashboard", "/admin/", "/admin/tenants/member/"):
            assert client.get(path).url == client.post(path).url == "/accounts/security"
        assert client.get("/dashboard", headers={"HX-Request": "true"})["HX-Redirect"]
        page = client.get("/accounts/security").text
        assert "requires a second factor" in page
        assert "Zanzibar" not in page
    browser.post("/accounts/switch", {"member_id": elsewhere.member.id})
    assert browser.get("/dashboard").status_code == 200
    browser.post("/accounts/switch", {"member_id": admin.member.id})
    turn_on_app(browser)
    assert browser.get("/dashboard").status_code == 200
    browser.post("/accounts/app/remove")
    assert browser.get("/dashboard").url == "/accounts/security"


@pytest.mark.parametrize(("required", "queries"), [(False, 3), (True, 4)])
def test_the_middleware_costs_the_same_with_many_memberships(
    owner, admin, required, queries, django_assert_num_queries
):
    for n in range(5):
        Person(EMAIL, f"more-{n}", "member")
    with scope(admin.organisation.id):
        members.update_organisation(admin.actor, requires_second_factor=required)
    browser = owner.browser
    with django_assert_num_queries(queries):  # Session, login, memberships; the factor.
        assert len(places(browser)) == 6


def assertion(user_handle):
    """Well formed, and signed by nobody."""
    client = {"type": "webauthn.get", "challenge": "AAAA", "origin": "https://testserver"}
    parts = {
        "clientDataJSON": json.dumps(client).encode(),
        "authenticatorData": bytes(37),
        "signature": b"x",
        "userHandle": user_handle.encode(),
    }
    response = {name: websafe_encode(part) for name, part in parts.items()}
    return json.dumps({"id": "AAAA", "rawId": "AAAA", "type": "public-key", "response": response})


def test_a_malformed_passkey_is_refused_with_its_cause(owner):
    signed_in = with_password(owner)
    handles = (owner.member.user_id, "nobody", "a\x00")
    huge = ("9" * 5000, "[" * 2000 + "]" * 2000)
    for credential in ("", "{", "[1]", "7", '{"response": 1}', *huge, *map(assertion, handles)):
        for browser, path in ((Client(), "/login/passkey"), (signed_in, "/accounts/passkeys")):
            browser.get(path)
            assert "not accepted" in browser.post(path, {"credential": credential}).text
