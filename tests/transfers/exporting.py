"""A person with a full life, their archive, and the empty instance that they move to."""

from contextlib import contextmanager

from django.db import transaction

from apps.compaction.services import schedule
from tests.consent.helpers import PROFILE, give
from tests.people import Person
from tests.transfers.importing import SAMPLES, imported

CONTENT = ("topics", "sessions", "messages", "branch_messages", "compactions", "presets")


@contextmanager
def former_instance():
    """Nothing of it is left afterwards."""
    with transaction.atomic():
        yield Person("ines@example.org", "former", "admin")
        transaction.set_rollback(True)


def live_a_life(person):
    """Gives the agent of the main session."""
    topic_id = person.new_topic(title="Cello", description="Lessons")
    agent = person.new_session(title="Week one", topic_id=topic_id, mode="exact")
    agent.say("We decided to buy rosin.", "Good. \\ ✓ 🎻\n", "a slip", "Bow lightly.", "an ending")
    agent.ingest(
        {"messages": [{"role": "user", "content": "Why?", "metadata": {"n": [1.5, None]}}]}
    )
    ids = [it["id"] for it in agent.messages()]
    person.patch(f"{agent.admin_path}/messages/{ids[3]}", {"content": "Bow slowly."})
    agent.say("to be deleted")
    person.post(
        f"{agent.admin_path}/messages/delete", {"message_ids": [ids[2], agent.messages()[-1]["id"]]}
    )
    agent.post(f"{agent.path}/compact", {"summary": "By an agent", "decisions": ["Rosin"]})
    assert person.post(f"{agent.admin_path}/compaction-requests").status == 200
    schedule.work_on(schedule.wanted(), seconds=60)
    late = person.new_session(title="Pasted twice")
    late.ingest("User: c\nAssistant: d\nUser: e\nAssistant: f")
    late.ingest("User: a\nAssistant: b\nUser: c\nAssistant: d\nUser: e\nAssistant: f")
    person.post(f"{person.new_session(title='Thrown away').admin_path}/archive")
    imported(person, (SAMPLES / "chatgpt-conversations.json").read_bytes())
    person.post("/profiles", PROFILE)
    person.put("/state", {"personal": {"energy_level": {"value": "fatigued", "intensity": 3}}})
    wire = person.get("/state")["wire"]
    assert person.patch("/state/settings", {"presets": {"Tired": wire}}).status == 200
    agent.party = person.new_party()
    give(person, agent.party, "noise_mode")
    return agent


def archive(person):
    return person.get("/archive").json


def content(document):
    profiles = [{**it, "updated": None} for it in document["profiles"]]
    return {name: document[name] for name in CONTENT} | {"profiles": profiles}
