import pytest

from apps.context.selectors import context_of
from apps.tokens.models import RememberedAnswer
from tests.database import dump

# VCP's own example of each section.
EXAMPLE = {
    "vcp_version": "1.0",
    "profile_id": "user_001",
    "created": "2026-01-15",
    "updated": "2026-01-21",
    "constitution": {
        "id": "personal.growth.creative",
        "version": "1.0.0",
        "persona": "muse",
        "adherence": 3,
        "scopes": ["education", "creativity"],
    },
    "public_profile": {
        "display_name": "Alex",
        "goal": "learn_guitar",
        "experience": "beginner",
        "learning_style": "visual",
        "pace": "relaxed",
        "motivation": "stress_relief",
    },
    "portable_preferences": {
        "noise_mode": "quiet_preferred",
        "session_length": "30_minutes",
        "budget_range": "low",
        "pressure_tolerance": "medium",
        "feedback_style": "encouraging",
    },
    "constraints": {
        "time_limited": True,
        "budget_limited": True,
        "noise_restricted": True,
        "energy_variable": False,
        "health_considerations": False,
    },
    "private_context": {
        "_note": "Never sent",
        "work_situation": "unemployed",
        "housing_situation": "living_with_parents",
        "health_condition": "chronic_fatigue",
        "financial_stress": "high",
    },
}


def raised(profile):
    return {flag for flag, is_set in profile["constraints"].items() if is_set}


def test_the_example_loads_whole_and_by_section(owner):
    for name, section in EXAMPLE.items():
        assert owner.post("/profiles", {name: section}).status == 200
    created = owner.post("/profiles", EXAMPLE)
    assert "private_context" not in created.json
    assert len(created["warnings"]) == 2
    stored = owner.get(f"/profiles/{created['id']}")
    assert [it for it in EXAMPLE if stored[it] != EXAMPLE[it]] == ["updated", "constraints"]
    assert raised(stored) == set(EXAMPLE["constraints"])


def test_a_role_may_be_for_the_manager_alone(owner, in_scope):
    profile = owner.post("/profiles", {"shared_with_manager": {"role": "Lead"}})
    shareable = context_of(owner.member.id).shareable(profile["id"])
    assert (shareable.public, shareable.by_consent) == ({}, {"role": "Lead"})


@pytest.mark.parametrize("day", ["2026-01-15", "0001-01-01"])
def test_a_confirmation_may_be_a_date(owner, day):
    meta = {"overall_confidence": 1, "preference_source": "explicit", "last_confirmed": day}
    profile = owner.post("/profiles", {"preference_model": meta})
    assert profile["preference_model"]["last_confirmed"] == f"{day}T00:00:00.000Z"
    browser = owner.browser
    browser.cookies["time_zone"] = "America/Lima"
    assert browser.get("/profiles").status_code == 200


def test_a_download_moves_to_another_instance_unchanged(owner, outsider, wait):
    document = {
        **EXAMPLE,
        "name": "Home",
        "constraint_overrides": {"energy_variable": False},
        "current_skills": {"struggle_areas": ["barre chords"]},
        "sharing_settings": {"coach": {"hide": ["goal"]}},
        "progress": [{"date": "2026-02-01", "text": "First song"}],
        "notes": {"How to answer": "Briefly.\nNo lists."},
        "active_when": [{"space": "🏡"}],
    }
    path = f"/profiles/{owner.post('/profiles', document)['id']}"
    download = owner.get(f"{path}/export")
    there = f"/profiles/{outsider.post('/profiles', download.text)['id']}"
    assert outsider.get(f"{there}/export").json == download.json
    assert download["active_when"] == [{"space": ["home"]}]
    # What private context raised did not become a declaration on the way.
    emptied = outsider.patch(there, {"private_context": {}})
    assert raised(emptied) == {"time_limited", "noise_restricted"}


def test_flags_can_be_declared_alone_and_overruled(owner):
    profile = owner.post("/profiles", {"constraints": {"mobility_limited": True}})
    path = f"/profiles/{profile['id']}"
    assert raised(profile) == {"mobility_limited"}
    assert raised(owner.patch(path, {"constraints": {"mobility_limited": False}})) == set()
    private = {"private_context": {"financial_stress": "high"}}
    assert raised(owner.patch(path, private)) == {"budget_limited"}
    assert raised(owner.patch(path, {"constraint_overrides": {"budget_limited": False}})) == set()
    assert raised(owner.patch(path, private)) == set()


def test_the_active_profile_follows_the_choice_or_the_rules(owner, helper, wait):
    def new(persona, *rules):
        body = {"constitution": {"persona": persona}, "active_when": list(rules)}
        return owner.post("/profiles", body)["id"]

    work = new("ambassador", {"space": ["office", "digital"]})
    home = new("muse")
    late = new("sentinel", {"space": "office", "time": "night"})
    helper.post("/agent/signals", {"wire": "📍🏢", "source": "measured"})
    assert owner.get("/state")["active_profile_id"] == home
    at_work = owner.put("/state", {"wire": "📍🏢"})
    assert (at_work["active_profile_id"], at_work["transition"]) == (work, "major")
    assert owner.put("/state", {"wire": "⏰🌙|📍🏢"})["active_profile_id"] == late
    wait(hours=5)
    assert [it["id"] for it in owner.get("/profiles")["profiles"] if it["active"]] == [work]
    owner.patch("/state/settings", {"chosen_profile_id": late})
    assert owner.get("/state")["active_profile_id"] == late
    owner.delete(f"/profiles/{late}")
    assert owner.get("/state/settings")["chosen_profile_id"] is None
    assert owner.patch("/state/settings", {"chosen_profile_id": late}).status == 404


def test_preferences_turn_stale_until_they_are_confirmed(owner, wait):
    meta = {"overall_confidence": 0.7, "preference_source": "inferred"}
    path = f"/profiles/{owner.post('/profiles', {'preference_model': meta})['id']}"
    wait(days=90, seconds=-1)
    assert owner.get(path)["preference_model"]["preference_source"] == "inferred"
    wait(seconds=2)
    assert owner.patch(path, {"name": "Old"})["preference_model"]["preference_source"] == "stale"
    assert owner.post(f"{path}/confirm")["preference_model"]["preference_source"] == "explicit"


def test_what_may_be_shared_names_each_field_and_costs_two_queries(
    owner, in_scope, django_assert_num_queries
):
    extra = {"notes": {"Code": "Tabs"}, "progress": [{"date": "2026-02-01", "text": "A song"}]}
    owner.post("/profiles", EXAMPLE | extra)
    with django_assert_num_queries(2):
        person = context_of(owner.member.id)
        shareable = person.shareable(person.active_profile.id)
    assert list(shareable.by_consent) == [
        *EXAMPLE["portable_preferences"],
        "progress",
        "notes.Code",
    ]
    assert "chronic" not in repr(shareable)


def test_a_remembered_answer_goes_with_its_profile(owner, in_scope):
    profile = owner.post("/profiles", {}, **{"Idempotency-Key": "once"})
    assert RememberedAnswer.objects.exists()
    owner.delete(f"/profiles/{profile['id']}")
    assert not RememberedAnswer.objects.exists()


def test_limits(owner):
    notes = {str(n): "x" * 20_000 for n in range(14)}
    assert owner.post("/profiles", {"notes": notes}).status == 413
    assert [owner.post("/profiles").status for _ in range(21)] == [200] * 20 + [409]


@pytest.mark.parametrize(
    ("body", "listed"),
    [
        ({"public": {}}, "public_profile, portable_preferences"),
        ({"public_profile": {"gaol": "x"}}, "display_name, goal"),
        ({"public_profile": {"pace": "fast"}}, "'intensive', 'steady' or 'relaxed'"),
        ({"constitution": {"persona": "pirate"}}, "'muse'"),
        ({"constraints": {"broke": True}}, "budget_limited"),
        ({"active_when": [{"space": ["moon"]}]}, "🏢 office"),
        ({"active_when": [{}]}, "at least one dimension"),
        ({"progress": [{"date": "Tuesday", "text": "x"}]}, "ISO 8601"),
        ({"progress": [{"date": "2026-W05-1", "text": "x"}]}, "2026-07-01"),
        ({"current_skills": {"größe": 1}}, "a to z"),
        ({"availability": {"best_times": {"deep": 1}}}, "a list of those"),
        ({"availability": {"childcare_hours": "8 to 3"}}, "private name"),
        ({"current_skills": {"goal": "x"}}, "another section"),
        ({"private_context": {"Goal": "x"}}, "private name"),
        (
            {
                "preference_model": {
                    "overall_confidence": 1,
                    "preference_source": "explicit",
                    "last_confirmed": "2999-01-01T00:00:00Z",
                }
            },
            "in the future",
        ),
    ],
)
def test_invalid_values_are_refused_with_the_valid_ones(owner, body, listed):
    path = f"/profiles/{owner.post('/profiles', EXAMPLE)['id']}"
    before = dump()
    reply = owner.patch(path, body)
    assert reply.refusal == (400, "VALIDATION_ERROR")
    assert listed in reply["message"]
    assert dump() == before
