import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.db import connection

from apps.accounts import instance, members, parties
from apps.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Party
from apps.tenants.scope import scope
from apps.tokens import services as tokens
from apps.tokens.models import Kind
from tests.accounts.logins import actions, invite, operator_link, places, post, with_password
from tests.people import Api, Person


def demote(actor, member_id):
    return members.change_role(actor, member_id, "member")


def make_stakeholder(actor, member_id):
    return members.change_role(actor, member_id, "stakeholder")


each_change = pytest.mark.parametrize("change", [members.remove, demote])


@each_change
def test_the_last_admin_stays(change, admin, owner, outsider, in_scope):
    with pytest.raises(Conflict, match="last admin"):
        change(admin.actor, admin.member.id)
    with pytest.raises(Forbidden):
        change(owner.actor, admin.member.id)
    with pytest.raises(NotFound):
        change(admin.actor, outsider.member.id)
    members.change_role(admin.actor, owner.member.id, "admin")
    change(admin.actor, admin.member.id)
    with pytest.raises(Forbidden, match="no longer"):
        change(admin.actor, owner.member.id)


@each_change
@pytest.mark.parametrize("whom", ["each other", "themselves"])
@pytest.mark.django_db(transaction=True)
def test_two_admins_cannot_both_go_at_once(change, whom, monkeypatch):
    pair = [Person(f"{name}@example.org", "first", "admin") for name in "ab"]
    checked, withdraw = threading.Barrier(2), members.withdraw_invitations

    def wait_for_the_other(*arguments):
        """Between the check and the write. With the lock, the other never gets here."""
        with suppress(threading.BrokenBarrierError):
            checked.wait(0.3)
        withdraw(*arguments)

    def attempt(person, target):
        with scope(person.organisation.id), suppress(Refusal), closing(connection):
            change(person.actor, target.member.id)

    monkeypatch.setattr(members, "withdraw_invitations", wait_for_the_other)
    with ThreadPoolExecutor() as pool:
        list(pool.map(attempt, pair, pair if whom == "themselves" else pair[::-1]))
    with scope(pair[0].organisation.id):
        assert Member.objects.filter(role="admin", removed_at=None).count() == 1


@pytest.mark.parametrize("change", [members.remove, make_stakeholder])
def test_tokens_agents_and_links_stop_at_once_and_do_not_revive(change, owner, admin, agent):
    party, browser = owner.new_party(), with_password(owner)
    by_token, link = (
        post("/login", token=owner.token),
        operator_link("owner@example.org", "--org", "first"),
    )

    def statuses():
        calls = (owner.get("/me"), agent.say("hello"), party.post("/agent/sessions", {}))
        return [call.status for call in calls]

    assert statuses() == [200] * 3
    with scope(admin.organisation.id):
        change(admin.actor, owner.member.id)
        # As a request would that was already under way.
        late = tokens.mint(
            owner.actor, Kind.PERSONAL, name="", granted=["all"], member_id=owner.member.id
        )
    assert statuses() == [401] * 3
    assert browser.get("/dashboard", follow=True).status_code == 403

    if change is members.remove:
        browser.post(invite(admin, "owner@example.org"))
    else:
        with scope(admin.organisation.id):
            demote(admin.actor, owner.member.id)
    assert browser.get("/dashboard").wsgi_request.member == owner.member
    assert [*statuses(), Api(late.secret).get("/me").status] == [401] * 4
    assert places(by_token) == places(post(link)) == []
    with scope(admin.organisation.id):
        assert Party.objects.get(pk=party.id).removed_at


def test_a_founder_who_returns_gets_no_admin_token(db):
    instance.found()
    founder, other = instance.founder(), Person("other@example.org", "default", "admin")
    with scope(founder.organisation_id):
        members.remove(other.actor, founder.id)
        members.ensure_member(Actor.operator(founder.organisation_id), "admin@localhost", "admin")
    assert instance.founder() is None


def test_only_an_admin_removes_anothers_agent(owner, colleague, admin, in_scope):
    party = owner.new_party()
    with pytest.raises(Forbidden):
        parties.remove_any_party(colleague.actor, party.id)
    parties.remove_any_party(admin.actor, party.id)
    assert party.post("/agent/sessions", {}).status == 401


def test_an_organisations_settings_are_checked_and_audited(admin, owner, in_scope):
    bad = [
        ("name", " "),
        ("name", "x" * 101),
        ("slug", "other"),
        ("requires_second_factor", "perhaps"),
    ]
    for name, value in [
        *bad,
        *(("trash_retention_days", days) for days in (0, 3651, "soon", None)),
    ]:
        with pytest.raises(Invalid):
            members.update_organisation(admin.actor, **{name: value})
    with pytest.raises(Forbidden):
        members.update_organisation(owner.actor, name="Mine")
    for _ in range(2):
        changed = members.update_organisation(admin.actor, name="The\nMill", trash_retention_days=7)
    assert (changed.name, changed.trash_retention_days) == ("The Mill", 7)
    assert actions(admin).count("organisation.updated") == 1
