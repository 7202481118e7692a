"""Giving and ending consent, and the side doors."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from apps.accounts import members
from apps.consent import tasks
from apps.constitutions.protocol.bundles import is_signed_document
from apps.tenants.models import Party
from apps.tenants.scope import scope
from tests.consent.helpers import PROFILE, give, read, seat_of, waiting
from tests.people import Api


def in_days(days):
    return timezone.now() + timedelta(days=days)


def test_withdrawal_and_expiry_hold_from_the_next_request(owner, profile, coach):
    unknown = read(coach, owner)
    first = give(owner, coach, "noise_mode")
    assert read(coach, owner)["preferences"] == {"noise_mode": "quiet_preferred"}
    assert owner.delete(f"/consents/{first['id']}")["status"] == "withdrawn"
    assert (read(coach, owner).text, coach.get("/people")["people"]) == (unknown.text, [])
    second = give(owner, coach, expires_at=in_days(1).isoformat())
    assert second["id"] != first["id"]
    assert read(coach, owner).status == 200
    with time_machine.travel(in_days(1)):
        assert (read(coach, owner).text, coach.get("/people")["people"]) == (unknown.text, [])
    assert unknown.status == 404


def test_each_purpose_gets_its_own_fields_and_profile(owner, profile, coach):
    work = owner.post("/profiles", {"public_profile": {"role": "Nurse"}})["id"]
    give(owner, coach, "noise_mode", profile_id=profile)
    give(owner, coach, purpose="Careers", profile_id=work)
    assert read(coach, owner, "Advertising").status == 404
    assert read(coach, owner, "%00").status == 404
    assert read(coach, owner, " LESSONS")["preferences"] == {"noise_mode": "quiet_preferred"}
    for purpose in ("Careers", ""):
        got = read(coach, owner, purpose)
        assert (got["public"], got["preferences"]) == ({"role": "Nurse"}, {})
    unsaid = owner.post("/consents", {"party_id": coach.id, "purpose": "Other"})
    assert unsaid["details"][0]["path"] == ["profile_id"]


def test_each_change_gives_a_signed_receipt_without_values(owner, profile, coach):
    consent_id = give(owner, coach, "noise_mode", "health_considerations")["id"]
    assert give(owner, coach, "budget_range")["id"] == consent_id
    assert read(coach, owner)["preferences"] == {"budget_range": "low"}
    for _ in range(2):
        owner.delete(f"/consents/{consent_id}")
    listed = owner.get(f"/consents/{consent_id}/receipts")
    receipts = listed["receipts"][::-1]
    assert [it["event"]["event_state"] for it in receipts] == ["given", "changed", "withdrawn"]
    assert [it["previous_receipt_id"] for it in receipts] == [
        None,
        *(it["receipt_id"] for it in receipts[:2]),
    ]
    assert receipts[0]["processing"]["pii_information"] == [
        {"pii_type": "noise_mode", "sensitive": False},
        {"pii_type": "health_considerations", "sensitive": True},
    ]
    assert "quiet_preferred" not in listed.text
    signature = receipts[0]["signature"]
    anchors = Api().get(signature["keys_url"])["trust_anchors"]
    (key,) = anchors[signature["issuer"]]["keys"]
    assert all(is_signed_document(it, key["public_key"]) for it in receipts)
    assert not is_signed_document({**receipts[0], "record_id": "other"}, key["public_key"])


def test_a_later_token_sees_nothing_until_it_is_accepted(owner, admin, profile, coach):
    consent_id = give(owner, coach)["id"]
    minted = admin.post(f"/parties/{coach.id}/tokens", {"name": "Second"})
    later = Api(minted["access_token"])
    give(owner, coach, "noise_mode")  # Changing the fields lets nobody new in.
    assert (read(later, owner).status, later.get("/people")["people"]) == (404, [])
    assert later.post(f"/people/{owner.member.id}/progress", {"text": "Hello"}).status == 404
    for _ in range(2):
        tasks.tell_of_new_readers()
    ((_, notice),) = waiting(owner)
    assert "Second (token)" in str(notice.details)
    accepted = owner.post(f"/consents/{consent_id}/readers", {"reader_ids": [minted["id"]]})
    assert minted["id"] in accepted["receipt"]["processing"]["readers"]
    assert read(later, owner).status == 200


def test_a_rotated_token_stays_accepted(owner, profile, coach):
    give(owner, coach)
    rotated = Api(coach.put("/party/token")["access_token"])
    assert (read(coach, owner).status, read(rotated, owner).status) == (401, 200)


def test_a_login_that_is_removed_and_invited_back_is_new(owner, admin, profile, coach):
    login = seat_of(admin, coach)
    give(owner, coach)
    assert "Ines" in login.browser.get(login.portal).text
    with scope(admin.organisation.id):
        members.remove(admin.actor, login.member.id)
    again = seat_of(admin, coach)
    assert again.member.id == login.member.id
    assert "Ines" not in again.browser.get(again.portal).text


def test_an_agents_later_token_is_accepted_by_minting_it(owner, profile):
    agent = owner.new_party()
    give(owner, agent)
    path = f"/parties/{agent.id}/tokens"
    assert read(Api(owner.post(path, {})["access_token"]), owner).status == 200
    blind = Api(owner.post(path, {"scopes": ["sessions:read"]})["access_token"])
    assert read(blind, owner).status == 403
    minter = Api(owner.post("/tokens", {"scopes": ["tokens:manage"]})["access_token"])
    assert minter.post(path, {"scopes": ["context:read"]}).status == 403


@pytest.mark.parametrize("change", ["kind", "member"])
def test_a_consent_ends_with_what_it_bound(change, owner, admin, profile, coach):
    give(owner, coach)
    with scope(admin.organisation.id):
        if change == "kind":
            Party.objects.filter(pk=coach.id).update(kind="manager")
        else:
            members.remove(admin.actor, owner.member.id)
    assert (read(coach, owner).status, coach.get("/people")["people"]) == (404, [])


def test_a_deleted_profile_gives_nothing_and_no_other_takes_its_place(owner, profile, coach):
    give(owner, coach, "noise_mode")
    owner.post("/profiles", {"public_profile": {"role": "Nurse"}})
    owner.delete(f"/profiles/{profile}")
    got = read(coach, owner)
    assert (got["public"], got["preferences"], got["constraints"]) == ({}, {}, {})


def test_a_manifest_limits_what_can_be_granted(owner, admin, profile):
    manifest = {"required_fields": ["noise_mode", "budget_range", "a b"], "optional_fields": 3}
    party_id = admin.post("/parties", {"name": "Shop", "kind": "platform", "manifest": manifest})[
        "id"
    ]
    shop = Api(admin.post(f"/parties/{party_id}/tokens", {})["access_token"])
    shop.id = party_id
    form = owner.browser.get(f"/sharing/parties/{party_id}").text
    assert ('value="budget_range" checked' in form, 'value="a b"' in form) == (True, False)
    given = give(owner, shop, "noise_mode", "progress", "health_conditions")
    assert (given["fields"], len(given["warnings"])) == (["noise_mode"], 2)
    assert read(shop, owner)["preferences"] == {"noise_mode": "quiet_preferred"}


@pytest.mark.parametrize(
    "wrong", [{"purpose": " "}, {"expires_at": "2020-01-01T00:00:00Z"}, {"fields": ["notes.\t"]}]
)
def test_bad_terms_are_refused_by_name(wrong, owner, coach):
    reply = owner.post("/consents", {"party_id": coach.id, "purpose": "Lessons", **wrong})
    assert (reply.status, reply["details"][0]["path"][0]) == (400, *wrong)


def test_the_person_is_reminded_once_before_a_consent_lapses(
    owner, profile, coach, settings, mailoutbox, django_capture_on_commit_callbacks
):
    settings.SENDS_MAIL = True
    give(owner, coach, expires_at=in_days(60).isoformat())
    withdrawn = give(owner, coach, purpose="Other", expires_at=in_days(60).isoformat())
    owner.delete(f"/consents/{withdrawn['id']}")
    for days, reminders in ((52, 0), (54, 1), (55, 1)):
        with time_machine.travel(in_days(days)), django_capture_on_commit_callbacks(execute=True):
            tasks.remind_of_consents()
            assert len(waiting(owner)) == reminders
        assert len(mailoutbox) == reminders
    assert "Lessons" not in mailoutbox[0].body


def test_a_private_key_is_not_kept_as_a_field_and_the_party_cannot_tell(owner, profile, coach):
    private = {"Gambling debts": "many", "health_considerations": True}
    owner.patch(f"/profiles/{profile}", {"private_context": private})
    names = ["gambling_debts", "hobbies", "health_considerations", "struggle_areas"]
    given = give(owner, coach, *names)
    assert given["fields"] == names[1:]
    assert "gambling_debts is private" in given["warnings"][0]
    assert "gambling" not in str(given["receipt"])
    assert coach.get("/people")["people"][0]["consents"][0]["fields"] == names[2:]


@pytest.mark.parametrize("kind", ["platform", "coach"])
@pytest.mark.parametrize("manifest", [None, {"required_fields": ["noise_mode"]}])
def test_the_plain_path_works_in_a_new_organisation(kind, manifest, admin):
    party = {"name": "Lessons", "kind": kind} | ({"manifest": manifest} if manifest else {})
    party_id = admin.post("/parties", party)["id"]
    early = Api(admin.post(f"/parties/{party_id}/tokens")["access_token"])
    consent = {
        "party_id": party_id,
        "profile_id": admin.post("/profiles", PROFILE)["id"],
        "fields": ["noise_mode"],
        "purpose": "Lessons",
        "expires_at": "2999-01-01T00:00:00Z",
    }
    consent_id = admin.post("/consents", consent)["id"]
    late = Api(admin.post(f"/parties/{party_id}/tokens")["access_token"])
    got = read(early, admin)
    assert (got["public"], got["preferences"], got["constraints"]["budget_limited"]) == (
        PROFILE["public_profile"],
        {"noise_mode": "quiet_preferred"},
        True,
    )
    refused = read(late, admin)
    assert (refused.status, "until the person accepts it" in refused.text) == (404, True)
    assert admin.delete(f"/consents/{consent_id}")["receipt"]
    assert read(early, admin).status == 404
