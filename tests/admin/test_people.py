"""Members, invitations, parties, tokens and settings."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from apps.accounts.models import Invitation
from apps.audit.admin import pages as base
from apps.audit.admin.site import site
from apps.recording.models import Session
from apps.tenants.models import Member, Organisation, Party
from apps.tokens.models import Token
from tests.admin.visits import act, listed, secrets_on
from tests.database import dump, tables_holding
from tests.people import Api, Person

MEMBERS, INVITATIONS, PARTIES, TOKENS, SETTINGS = map(
    site.pages_of, (Member, Invitation, Party, Token, Organisation)
)

pytestmark = pytest.mark.usefixtures("in_scope")


def name_of(person):
    return f"{person.member.user.email.split('@')[0]} #{person.member.id[-4:]}"


def test_signing_in_and_passwords_are_left_to_the_accounts_pages(admin):
    assert Client().post("/admin/login/").url == "/login?next=/admin/"
    assert 'action="/logout"' in admin.browser.get("/admin/").text
    for page in ("logout", "password_change", "tenants/user", "auth/group", "account/emailaddress"):
        assert admin.browser.get(f"/admin/{page}/").status_code == 404


def test_namesakes_are_told_apart_and_search_does_not_reach_the_address(owner, admin):
    namesake = Person("owner@elsewhere.example", "first", "member")
    assert set(listed(admin.browser, MEMBERS, q="OWN")) == {name_of(owner), name_of(namesake)}
    assert listed(admin.browser, MEMBERS, q=name_of(namesake)) == [name_of(namesake)]
    assert listed(admin.browser, MEMBERS, q="elsewhere") == []
    suggested = admin.browser.get(f"{MEMBERS.url}autocomplete/?term=adm").json()["results"]
    assert suggested == [{"id": admin.member.id, "text": name_of(admin)}]


def test_a_removed_member_stops_at_once_and_the_history_says_who_did_it(owner, admin):
    act(admin.browser, MEMBERS, "change_role", owner.member.id, role="admin")
    act(admin.browser, MEMBERS, "remove", owner.member.id)
    assert owner.get("/me").status == 401
    assert listed(admin.browser, MEMBERS, status="removed") == [name_of(owner)]
    entries = admin.browser.get(f"{MEMBERS.url}{owner.member.id}/history/").context["entries"]
    assert [entry[1:] for entry in entries] == [
        ("Member removed", name_of(admin), ""),
        ("Member role changed", name_of(admin), "from: member; to: admin"),
        ("Member added", "Operator", "role: member"),
    ]


def test_a_refusal_for_one_row_changes_none(owner, admin):
    browser, before = admin.browser, dump()
    response = act(browser, MEMBERS, "remove", admin.member.id, owner.member.id)
    assert "last admin. Make someone else an admin first." in response.text
    assert admin.member.user.email not in response.text
    assert dump() == before


def test_an_admin_who_steps_down_with_others_lands_in_the_workspace(admin, owner, colleague):
    later = Person("later@example.org", "first", "admin")
    owner.set(role="admin")
    response = act(
        admin.browser, MEMBERS, "change_role", admin.member.id, later.member.id, role="member"
    )
    assert response.url == "/dashboard"
    assert list(Member.objects.filter(role="admin")) == [owner.member]


def test_an_invitations_link_shows_once_and_its_address_only_while_unanswered(admin):
    form = {"email": "new@example.com", "role": "member"}
    (link,) = secrets_on(admin.browser.post(f"{INVITATIONS.url}add/", form))
    assert link.startswith("http://testserver/")
    assert tables_holding(link.rsplit("/", 1)[1]) == set()
    assert listed(admin.browser, INVITATIONS, status="pending") == ["new@example.com"]
    Invitation.objects.update(accepted_at=timezone.now())
    assert listed(admin.browser, INVITATIONS) == [f"new #{Invitation.objects.get().id[-4:]}"]
    assert listed(admin.browser, INVITATIONS, q="example.com") == []


def test_a_token_is_made_for_a_stakeholder_and_never_for_an_agent(owner, admin):
    agents = [owner.new_party().id, admin.new_party().id]
    admin.browser.post(f"{PARTIES.url}add/", {"name": "School", "kind": "Platform"})
    school, earlier = Party.objects.get(kind="platform"), Token.objects.count()
    response = act(admin.browser, PARTIES, "mint_token", school.id, *agents, expires_in="7d")
    (secret,) = secrets_on(response)
    assert "no-store" in response["Cache-Control"]
    assert tables_holding(secret) == set()
    assert Token.objects.count() == earlier + 1
    assert "does not take a party token" in Api(secret).get("/me").text
    act(admin.browser, PARTIES, "remove", school.id, agents[0])
    assert Api(secret).get("/me").refusal == (401, "TOKEN_REVOKED")
    assert [party.id for party in Party.objects.filter(removed_at=None)] == agents[1:]


@pytest.mark.parametrize("fields", [{"kind": "AGENT"}, {"kind": "9lives"}, {"name": "\x01"}])
def test_a_bad_party_is_refused_with_the_form_kept(admin, fields):
    response = admin.browser.post(f"{PARTIES.url}add/", {"name": "Kept", "kind": "kept", **fields})
    assert 'role="alert"' in response.text
    assert 'value="kept"' in response.text.lower()
    assert not Party.objects.exists()


def test_every_token_that_the_filters_find_can_be_revoked(owner, colleague, admin, agent):
    form = {"action": "revoke", "_selected_action": agent.token_id, "select_across": "1"}
    url = f"{TOKENS.url}?person={owner.member.id}"
    assert admin.browser.post(url, form | {"confirmed": "1"}).url == url
    statuses = [owner.get("/me"), agent.get(f"{agent.path}/review"), colleague.get("/me")]
    assert [reply.status for reply in statuses] == [401, 401, 200]
    for token_id in (agent.token_id, owner.token_id):
        entries = admin.browser.get(f"{TOKENS.url}{token_id}/history/").context["entries"]
        assert [entry[1:3] for entry in entries] == [
            ("Token revoked", name_of(admin)),
            ("Token created", name_of(owner)),
        ]


def test_a_token_is_found_by_a_name_beyond_ascii(owner, admin):
    owner.post("/tokens", {"name": "Clé USB"})
    assert listed(admin.browser, TOKENS, q="clé") == ["Clé USB"]


def test_too_many_rows_are_refused_whole(owner, admin, monkeypatch):
    monkeypatch.setattr(base, "MAX_ROWS", 1)
    response = act(admin.browser, TOKENS, "revoke", owner.token_id, select_across="1")
    assert (response.status_code, "at most 1 rows" in response.text) == (400, True)
    assert owner.get("/me").status == 200


def test_a_form_opened_in_another_organisation_changes_nothing(admin, outsider):
    opened = outsider.browser.get(f"{INVITATIONS.url}add/").text
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="(\w+)"', opened))
    form |= {"email": "new@example.com", "role": "admin"}
    assert admin.browser.post(f"{INVITATIONS.url}add/", form).status_code == 409
    assert not Invitation.objects.exists()
    assert secrets_on(outsider.browser.post(f"{INVITATIONS.url}add/", form))


def test_a_retention_that_would_delete_something_is_confirmed_first(owner, admin, agent):
    Session.objects.update(archived_at=timezone.now() - timedelta(10))

    def save(days, **more):
        form = {"name": "First", "trash_retention_days": days, **more}
        return admin.browser.post(
            SETTINGS.url, form
        ).text, Organisation.objects.get().trash_retention_days

    assert save(0)[1] == 30
    assert save(11)[1] == 11
    page, days = save(9)
    assert ("This deletes 1 item " in page, days) == (True, 11)
    assert save(1, delete_after_9="on")[1] == 11
    assert save(9, delete_after_9="on")[1] == 9
