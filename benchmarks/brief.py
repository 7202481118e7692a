"""Briefs with 50 messages, beside plain appends. Needs wrk."""

import sys

from benchmarks import load
from benchmarks.recording import Report, bench, options_parser

PROFILE = {
    "public_profile": {"display_name": "Ines", "goal": "Play the cello", "pace": "steady"},
    "portable_preferences": {"noise_mode": "quiet_preferred", "budget_range": "low"},
    "current_skills": {"struggle_areas": ["vibrato", "shifting"]},
    "private_context": {"financial_constraint": "Paying off a loan"},
}
SESSIONS_IN_A_TOPIC = 8


def post(client, path, **body):
    return client.post(path, json=body).raise_for_status().json()


def briefs(running):
    """For an agent with a consent, a live state, and sessions in topics, each with a compaction."""
    instance = running.instance
    with instance.client(instance.admin_token) as person:
        post(person, "/profiles", **PROFILE)
        person.put("/state", json={"wire": "📍🏡‖🔋rested:4|⚡pressured:4"}).raise_for_status()
        party_id = post(person, "/parties", name="Helper", kind="agent")["id"]
        fields = ["noise_mode", "struggle_areas"]
        post(person, "/consents", party_id=party_id, fields=fields, purpose="Practice")
        topics = [
            post(person, "/topics")["id"] for _ in range(load.SESSIONS // SESSIONS_IN_A_TOPIC)
        ]
        token = post(person, f"/parties/{party_id}/tokens", topic_ids=topics)["access_token"]
    requests = []
    with instance.client(token) as agent:
        for topic_id in topics * SESSIONS_IN_A_TOPIC:
            session_id = post(agent, "/agent/sessions", topic_id=topic_id)["id"]
            for _ in range(2):
                post(agent, f"/agent/sessions/{session_id}/messages", **load.messages(50))
            post(agent, f"/agent/sessions/{session_id}/compact", summary=load.text())
            requests.append(("GET", f"/api/v1/agent/brief?session_id={session_id}", token, None))
        answer = agent.get(instance.url + requests[0][1]).json()
        assert len(answer["memory"]["messages"]) == 50, answer
        assert answer["memory"]["topic_compactions"], answer
        assert answer["context"]["preferences"], answer
    return lambda seconds: load.wrk(instance.url, requests, seconds)


def main():
    options = options_parser(__doc__).parse_args()
    report = Report()
    with bench(options) as running:
        one, briefed = running.medians(running.appends(1), briefs(running))
        report.rate("Brief with 50 messages", briefed, one, "A", 0.4)
        report.memory(running)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
