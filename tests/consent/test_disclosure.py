"""What passes, and what the person is told of it."""

from datetime import date, timedelta

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from apps.consent.protocol import aggregates, fields
from apps.consent.protocol.sieve import Sieve
from apps.constitutions.protocol.documents import Sharing
from tests.consent.helpers import events, give, read
from tests.constitutions.helpers import ask, on, publish

EVERYTHING = ("noise_mode", "budget_range", "struggle_areas", "progress", "health_considerations")


def names(reply):
    return {name for part in ("public", "preferences", "constraints") for name in reply[part]}


def test_a_connection_gives_the_public_profile_and_six_flags(owner, profile, coach):
    give(owner, coach)
    got = read(coach, owner)
    assert got["public"] == {"display_name": "Ines", "goal": "Play the cello", "pace": "steady"}
    assert (got["preferences"], got["preference_meta"], got["state"]) == ({}, None, {})
    assert [it for it in got["constraints"] if got["constraints"][it]] == [
        "budget_limited",
        "energy_variable",
    ]
    assert len(got["constraints"]) == 6
    give(owner, coach, "health_considerations", "notes.Old injury")
    got = read(coach, owner)
    assert got["constraints"]["health_considerations"] is True
    assert got["preferences"] == {"notes.Old injury": "Left wrist"}
    assert got["preference_meta"]["preference_source"] == "explicit"


def test_each_call_is_audited_from_the_real_answer(owner, admin, profile, coach):
    give(owner, coach, "notes.Old injury")
    got = read(coach, owner)
    owner.patch(f"/profiles/{profile}", {"notes": {"Old injury": "Flares up with my Asthma"}})
    read(coach, owner)
    owner.patch(f"/profiles/{profile}", {"sharing_settings": {"coach": {"hide": ["constraints"]}}})
    read(coach, owner)
    details = [it.details for it in events(owner, "context.disclosed")]
    assert [(it["private_fields_influenced"], it["private_fields_exposed"]) for it in details] == [
        (2, 0),
        (2, 1),
        (0, 1),
    ]
    assert len(details[0]["fields"]) == len(names(got)) == 10
    assert {"private_context", "noise_mode"} <= set(details[0]["private_withheld"])
    assert not any(word in str(details) for word in ("injury", "health_conditions", "Lessons"))
    assert "private_fields_influenced" in owner.get("/audit").text
    for other in (coach, admin):
        assert "private_" not in other.get("/audit").text


@pytest.mark.parametrize("known_as", ["coach", "Helper", "everyone", "id"])
def test_hidden_fields_stay_home_even_with_consent(known_as, owner, profile, coach):
    give(owner, coach, *EVERYTHING)
    hidden = ["goal", "Noise mode", "constraints.budget_limited", "current_skills"]
    settings = {
        coach.id if known_as == "id" else known_as: {"hide": hidden},
        "x": {"hide": ["pace"]},
    }
    before = names(read(coach, owner))
    owner.patch(f"/profiles/{profile}", {"sharing_settings": settings})
    gone = before - names(read(coach, owner))
    assert gone == {"goal", "noise_mode", "budget_limited", "struggle_areas"}
    (terms,) = coach.get("/people")["people"][0]["consents"]
    assert terms["fields"] == ["budget_range", "progress", "health_considerations"]


def test_a_managers_field_with_a_public_name_needs_consent(owner, profile, coach):
    owner.patch(f"/profiles/{profile}", {"shared_with_manager": {"role": "Acting lead"}})
    give(owner, coach)
    assert "Acting lead" not in read(coach, owner).text
    give(owner, coach, "role")
    assert read(coach, owner)["preferences"] == {"role": "Acting lead"}


def test_a_policy_narrows_for_its_kind_of_party(owner, admin, profile, coach):
    shop = admin.new_party("platform")
    for party in (coach, shop):
        give(owner, party, *EVERYTHING, "session_data")
    owner.new_session(title="Secret title").say("Secret text", "More")
    whole = names(read(shop, owner))
    sharing = {
        "allowed": ["display_name", "noise_mode", "budget_range", "feedback_style"],
        "forbidden": ["budget_range"],
        "requires_consent": ["goal", "health_considerations"],
        "aggregation_only": ["progress", "struggle_areas", "session_data"],
    }
    publish(admin, sharing_policy={"coach": sharing})
    got = read(coach, owner)
    assert names(got) == {"display_name", "noise_mode", "health_considerations"}
    assert {name: it["total"] for name, it in got["aggregates"].items()} == {
        "progress": 1,
        "struggle_areas": 2,
        "session_data": 1,
    }
    assert got["aggregates"]["session_data"]["messages"] == 2
    assert not any(word in got.text for word in ("Secret", "scale", "vibrato"))
    assert names(read(shop, owner)) == whole
    give(owner, coach, "goal")
    got = read(coach, owner)
    assert (names(got), got["aggregates"]) == ({"display_name", "goal"}, {})


def test_the_consented_profiles_policy_holds_whichever_is_active(owner, profile, coach):
    publish(owner, "personal.ines.home", sharing_policy={"coach": {"forbidden": ["goal"]}})
    owner.patch(f"/profiles/{profile}", {"constitution": {"id": "personal.ines.home"}})
    give(owner, coach)
    at_home = read(coach, owner)
    assert "goal" not in at_home["public"]
    owner.post("/profiles", {"name": "Work", "active_when": [{"space": "office"}]})
    owner.put("/state", {"wire": "📍🏢"})
    assert read(coach, owner).text == at_home.text
    revoked = owner.post("/constitutions/personal.ines.home/revoke", {"version": "1.0.0"})
    assert revoked.status == 200, revoked.text
    assert read(coach, owner).text == at_home.text


def test_state_goes_by_dimension_and_never_to_an_agent(owner, profile, coach):
    agent = owner.new_party()
    owner.put("/state", {"wire": "📍🏡|👥👶‖🔋depleted:4:night feeds|🩺pain:5"})
    agent.post("/agent/signals", {"wire": "💭tense:3", "confidence": 0.5})
    wanted = ("state.energy_level", "state.emotional_tone", "state.space", "protection_level")
    give(owner, coach, *wanted)
    assert read(coach, owner)["state"] == {
        "energy_level": {"value": "depleted", "intensity": 4},
        "space": ["home"],
        "protection_level": "critical",
    }
    assert give(owner, agent, *wanted)["fields"] == ["protection_level"]
    assert read(agent, owner)["state"] == {}


def test_triggers_read_exactly_what_the_agent_may_see(owner, admin, profile):
    agent = owner.new_party()
    rules = [
        on("pay", "allow", id="thrift", when="budget_limited"),
        on("play", "allow", id="hush", when="noise_mode == 'quiet_preferred'"),
    ]
    publish(admin, action_rules=rules, default_effect="block")

    def allowed():
        return [it for it in ("pay", "play") if ask(agent, it)["decision"] == "allow"]

    assert allowed() == []
    give(owner, agent)
    assert allowed() == ["pay"]
    consent_id = give(owner, agent, "noise_mode")["id"]
    assert allowed() == ["pay", "play"]
    owner.patch(f"/profiles/{profile}", {"sharing_settings": {"agent": {"hide": ["constraints"]}}})
    assert allowed() == ["play"]
    owner.delete(f"/consents/{consent_id}")
    assert allowed() == []


def test_a_disclosure_reads_once(owner, profile, coach, django_assert_max_num_queries):
    give(owner, coach, *EVERYTHING)
    read(coach, owner)
    # SQLite needs a savepoint around the event, and a statement to queue it for the sealer.
    with django_assert_max_num_queries(2 if connection.vendor == "postgresql" else 5):
        read(coach, owner)


NAMES = ["goal", "noise_mode", "budget_limited", "health_considerations", "progress", "housing"]
NAMES += ["notes.a", "state.energy_level", "private_context.a"]
words = st.lists(st.sampled_from([*NAMES, "constraints", "notes", "public_profile"]), max_size=5)
policies = st.builds(
    Sharing,
    allowed=st.none() | words,
    forbidden=words,
    requires_consent=words,
    aggregation_only=words,
)
OPENNESS = {"shared": 2, "counted": 1}


@given(words, st.booleans(), words, st.lists(policies, max_size=2), policies)
def test_one_more_policy_never_lets_more_out(granted, is_agent, hidden, held, added):
    for name in NAMES:
        before = Sieve(granted, is_agent, hidden, held).verdict(name)
        after = Sieve(granted, is_agent, hidden, [*held, added]).verdict(name)
        assert OPENNESS.get(after, 0) <= OPENNESS.get(before, 0)
        if before in OPENNESS:
            assert name in granted or name in ("goal", "budget_limited")
            assert name not in (*hidden, "housing", "private_context.a")
            assert not (is_agent and name in fields.STATE)
        assert not (name in added.forbidden and after in OPENNESS)


@given(st.lists(st.lists(st.integers(0, 20), max_size=6), max_size=9))
def test_no_group_under_five_is_shown(ages):
    today = date(2026, 3, 8)  # A Sunday.
    people = [aggregates.of_days([today - timedelta(n) for n in it], today) for it in ages]
    for weeks_ago, week in enumerate(aggregates.across(people, today)[::-1]):
        counts = [found for it in ages if (found := sum(n // 7 == weeks_ago for n in it))]
        expected = (len(counts), sum(counts)) if len(counts) >= 5 else (None, None)
        assert (week["people"], week["count"]) == expected


def test_a_trend_compares_whole_weeks():
    today = date(2026, 3, 2)
    series = {"rising": [1] * 7 + [3] * 4, "falling": [3] * 7 + [1] * 4, "steady": [2] * 11}
    for trend, counts in series.items():
        assert aggregates.of_weeks([*counts, 50], 0, today)["trend"] == trend
