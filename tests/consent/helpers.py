from apps.audit.models import Event
from apps.tenants.scope import scope

PROFILE = {
    "name": "Home",
    "public_profile": {"display_name": "Ines", "goal": "Play the cello", "pace": "steady"},
    "portable_preferences": {"noise_mode": "quiet_preferred", "budget_range": "low"},
    "current_skills": {"struggle_areas": ["vibrato", "shifting"]},
    "progress": [{"date": "2026-03-02", "text": "First scale in tune"}],
    "notes": {"Old injury": "Left wrist"},
    "private_context": {"financial_constraint": "Paying off a loan", "health_conditions": "asthma"},
}


def give(person, party, *fields, purpose="Lessons", **terms):
    body = {"party_id": party.id, "fields": fields, "purpose": purpose, **terms}
    reply = person.post("/consents", body)
    assert reply.status == 200, reply.text
    return reply


def read(party, person, purpose="Lessons"):
    return party.get(f"/people/{person.member.id}/context?purpose={purpose}")


def events(person, action):
    with scope(person.organisation.id):
        return list(Event.objects.filter(action=action).order_by("created_at"))
