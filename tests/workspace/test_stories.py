"""Portability, adaptation and liveness, over the API, on the sample of `retinue demo`."""

import json

import pytest

from tests.agents.test_brief import HOUSE, brief, rule_ids
from tests.constitutions.helpers import ask
from tests.context.conftest import wait
from tests.people import Api
from tests.workspace.demo import Demo

__all__ = ["wait"]

REASONS = ("newborn", "loan", "Tendinitis", "health")
VIEWS = {
    "Fingerboard Lessons": {"skills_acquired", "current_focus"},
    "Half Hour Practice": {"noise_mode", "session_length", "best_times"},
    "Rosin and Peg Shop": {"budget_range"},
}


@pytest.fixture
def demo(db):
    return Demo()


def test_one_profile_gives_three_platforms_three_views(demo):
    person = demo.person
    names = {it["id"]: it["name"] for it in person.get("/parties")["parties"]}
    path, views, profiles = f"/people/{person.get('/me')['id']}/context", {}, set()
    for consent in person.get("/consents")["consents"]:
        if (name := names[consent["party_id"]]) in VIEWS:
            minted = demo.admin.post(f"/parties/{consent['party_id']}/tokens", {})
            platform = Api(minted["access_token"])
            assert platform.get(path).status == 404  # Until the person accepts the new token.
            assert person.post(f"/consents/{consent['id']}/readers", {}).status == 200
            views[name] = platform.get(f"{path}?purpose={consent['purpose']}").json
            profiles.add(consent["profile_id"])
    assert len(profiles) == 1
    assert {name: set(it["preferences"]) for name, it in views.items()} == VIEWS
    for view in views.values():
        assert view["public"]["goal"] == "Play the first Bach suite by midsummer"
        assert (
            view["constraints"]["noise_restricted"] is view["constraints"]["budget_limited"] is True
        )
    assert not [it for it in REASONS if it in json.dumps(views)]


def test_work_and_home_switch_constitution_and_persona(demo):
    def at(place, purpose):
        demo.person.put("/state", {"situational": {"space": place}})
        answer = brief(demo.agent, purpose=purpose)
        assert place not in answer["prompt"].lower()
        assert set(HOUSE) < set(rule_ids(answer))
        constitution, signing = answer["constitution"], ask(demo.agent, "sign_lease")["decision"]
        name = answer["context"]["public"]["display_name"]
        return constitution["persona"], constitution["constitutions"][-1], signing, name

    work = ("ambassador", "work.professional.envoy@1.0.0", "escalate", "Isaura Venn")
    assert at("office", "Work") == work
    assert at("home", "Cello") == ("muse", "user.isaura.cello@1.0.0", "allow", "Isaura")


def test_a_hurry_changes_the_style_and_no_rule_and_then_fades(demo, wait):
    before, decided = brief(demo.agent), ask(demo.agent).json
    assert (before["style"], before["protection_level"]) == ({}, "standard")
    demo.person.patch("/state", {"preset": "in_a_hurry"})
    for minutes in (0, 10):
        wait(minutes=minutes)
        hurried = brief(demo.agent)
        assert hurried["style"] == {"brevity": True}
        assert "Be brief." in hurried["prompt"]
        assert (hurried["constitution"], ask(demo.agent).json) == (before["constitution"], decided)
    wait(minutes=35)
    assert brief(demo.agent) == before
