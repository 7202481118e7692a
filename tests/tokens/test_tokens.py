import re

import pytest

from apps.tokens import rate_limit
from tests.database import tables_holding
from tests.people import Api

DAY = 86400


def listed(owner, agent):
    return owner.get(f"{agent.admin_path}/tokens")["tokens"][0]


def test_a_token_is_256_random_bits_and_is_not_stored(agent):
    assert re.fullmatch("[0-9a-f]{64}", agent.token)
    assert not tables_holding(agent.token[:16])


def test_the_scheme_is_case_sensitive(agent):
    assert agent.get(f"{agent.path}/review", Authorization=f"bearer {agent.token}").status == 401


def test_expiry_is_judged_by_the_clock_and_revocation_wins(owner, agent, time_machine):
    time_machine.move_to(listed(owner, agent)["created_at"])
    time_machine.shift(7 * DAY - 5)
    assert agent.say("In time").status == 200
    time_machine.shift(10)
    assert agent.say("Late").refusal == (401, "TOKEN_EXPIRED")
    assert listed(owner, agent)["status"] == "expired"
    owner.patch(f"{agent.admin_path}/tokens", {"token_id": agent.token_id, "revoke": True})
    assert agent.say("Later").refusal == (401, "TOKEN_REVOKED")
    assert listed(owner, agent)["status"] == "revoked"


def test_last_use_is_stamped_but_not_by_a_call_to_another_session(owner, agent):
    agent.get(f"{owner.new_session().path}/review")
    assert listed(owner, agent)["last_used_at"] is None
    agent.messages()
    assert listed(owner, agent)["last_used_at"]


@pytest.mark.parametrize("limit", [5, 230])
def test_the_rate_limit_is_exact_for_each_token_and_minute(owner, settings, time_machine, limit):
    time_machine.move_to("2027-01-01", tick=False)
    agent, other = owner.new_session(), owner.new_session()
    settings.RATE_LIMIT = limit
    assert {agent.get(f"{agent.path}/review?limit=1").status for _ in range(limit)} == {200}
    time_machine.shift(20)
    refused = agent.say("Too many")
    assert refused.refusal == (429, "RATE_LIMITED")
    assert (refused.headers["Retry-After"], refused["retryable"]) == ("40", True)
    assert other.say("Mine").status == 200
    time_machine.shift(40)
    assert agent.texts() == []


def test_processes_share_one_rate_limit(agent, settings, monkeypatch):
    settings.RATE_LIMIT = 205
    processes, admitted = [{}, {}, {}], 0
    for number in range(230):
        monkeypatch.setattr(rate_limit, "_leases", processes[number % 3])
        admitted += agent.get(f"{agent.path}/review?limit=1").status == 200
    assert admitted == 205


def test_a_rate_limit_of_zero_is_none(owner, agent, settings):
    settings.RATE_LIMIT = 0
    assert {agent.say("Again").status for _ in range(5)} == {200}
    assert listed(owner, agent)["last_used_at"]


def test_a_token_cannot_mint_a_wider_one(owner, agent):
    narrow = Api(owner.post("/tokens", {"scopes": ["tokens:manage"]})["access_token"])
    party = owner.new_party()
    assert narrow.post("/tokens", {"scopes": ["tokens:manage"]}).status == 200
    assert narrow.post("/tokens").status == 403
    assert narrow.post(f"{agent.admin_path}/tokens").status == 403
    assert narrow.post(f"/parties/{party.id}/tokens", {"scopes": ["history:read"]}).status == 403
    assert narrow.patch("/auth/token", {"new_token": "n" * 40}).status == 403


def test_an_unknown_scope_is_refused_with_the_valid_ones(owner):
    reply = owner.post("/tokens", {"scopes": ["everything"]})
    assert reply.status == 400
    assert "sessions:read" in reply["next_steps"][0]


def test_an_admin_revokes_any_token_of_the_organisation(owner, admin):
    assert admin.delete(f"/tokens/{owner.token_id}").status == 200
    assert owner.get("/me").refusal == (401, "TOKEN_REVOKED")


def test_token_names_do_not_clash_within_a_session(owner):
    agent = owner.new_session(title="Kiln")
    path = f"{agent.admin_path}/tokens"
    assert owner.post(path)["name"] == "Kiln access token 2"
    owner.patch(path, {"token_id": agent.token_id, "name": "KILN access token 2"})
    assert owner.get(path)["tokens"][-1]["name"] == "KILN access token 2 2"
    assert owner.delete(path, {"token_id": agent.token_id})["deleted"] is True
    assert agent.say("Hello").refusal == (401, "UNAUTHORIZED")
