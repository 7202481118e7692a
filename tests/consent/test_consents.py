from tests.consent.helpers import events, give, read


def test_a_connection_gives_the_public_profile_and_flags(owner, profile, coach):
    assert read(coach, owner).status == 404
    give(owner, coach)
    got = read(coach, owner)
    assert got["public"] == {"display_name": "Ines", "goal": "Play the cello", "pace": "steady"}
    assert (got["preferences"], got["preference_meta"]) == ({}, None)
    assert [flag for flag, it in got["constraints"].items() if it] == [
        "budget_limited",
        "energy_variable",
    ]
    assert "health_considerations" not in got["constraints"]
    assert coach.get("/people")["people"][0]["display_name"] == "Ines"
    assert events(owner, "context.disclosed")[0].details["private_fields_influenced"] == 2
