from tests.people import Agent, Api


def at(session_id, party):
    return Agent(session_id, party.token)


def readable(party):
    return {session["id"] for session in party.get("/agent/sessions")["sessions"]}


def test_an_agent_starts_a_session_and_records_into_it(owner):
    party = owner.new_party()
    started = party.post("/agent/sessions", {"title": "Errands"})
    assert started["recording_url"].endswith(f"/r/{started['id']}")
    assert at(started["id"], party).say("Hello").status == 200
    assert owner.get("/sessions")["sessions"][0]["message_count"] == 1


def test_an_agent_reads_only_its_own_sessions_and_the_topics_that_it_was_given(owner):
    given, withheld = owner.new_topic(), owner.new_topic()
    party = owner.new_party(topic_ids=[given])
    inside, outside = (owner.new_session(topic_id=it).session_id for it in (given, withheld))
    anothers = owner.new_party().post("/agent/sessions")["id"]
    own = party.post("/agent/sessions")["id"]
    assert readable(party) == {inside, own}
    assert at(inside, party).say("Hello").status == 200
    for session_id in (outside, anothers):
        assert party.get(f"/agent/sessions/{session_id}/review").status == 404
    assert party.post("/agent/sessions", {"topic_id": withheld}).status == 404
    owner.patch(f"/sessions/{inside}", {"topic_id": withheld})
    assert at(inside, party).say("Hello").status == 404


def test_the_whole_history_can_be_read_but_not_written(owner, colleague, agent):
    party = owner.new_party(scopes=["sessions:read", "sessions:record", "history:read"])
    agent.say("Earlier")
    assert at(agent.session_id, party).texts() == ["Earlier"]
    assert at(agent.session_id, party).say("Forged").status == 403
    assert party.get(f"{colleague.new_session().path}/review").status == 404
    assert readable(party) == {agent.session_id}


def test_an_agents_title_does_not_betray_sessions_that_it_cannot_read(owner):
    owner.new_session(title="Divorce")
    assert owner.new_party().post("/agent/sessions", {"title": "Divorce"})["title"] == "Divorce"


def test_only_an_admin_creates_stakeholders_and_they_reach_no_session(owner, admin, agent):
    assert owner.post("/parties", {"name": "Coach", "kind": "coach"}).status == 403
    coach = admin.new_party("coach")
    assert owner.post(f"/parties/{coach.id}/tokens").status == 403
    assert coach.get(f"{agent.path}/review").status == 403
    assert admin.post(f"/parties/{coach.id}/tokens", {"scopes": ["history:read"]}).status == 400


def test_removing_a_party_stops_all_its_tokens(owner):
    party = owner.new_party()
    second = Api(owner.post(f"/parties/{party.id}/tokens")["access_token"])
    owner.delete(f"/parties/{party.id}")
    for token in (party, second):
        assert token.get("/agent/sessions").refusal == (401, "TOKEN_REVOKED")
