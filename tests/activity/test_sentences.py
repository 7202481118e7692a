from tests.consent.helpers import give
from tests.mandates.helpers import budget


def test_a_disclosure_names_its_fields_and_purpose(owner, admin):
    coach = admin.new_party("coach")
    profile = {"public_profile": {"goal": "Jazz", "experience": "beginner"}}
    owner.post("/profiles", {"name": "Me", **profile})
    give(owner, coach, purpose="Lessons")
    coach.get(f"/people/{owner.member.id}/context")
    sentence = "Helper read your goal, experience and constraint flags, for “Lessons”"
    assert sentence in owner.browser.get("/activity").text


def test_a_party_is_named_only_where_there_is_one(admin):
    agent = admin.new_party()
    budget(admin)
    assert "a party<" not in admin.browser.get("/activity").text
    assert "You granted a mandate<" in admin.browser.get("/activity").text
    assert "token for Helper" in admin.browser.get(f"/activity?party_id={agent.id}").text
