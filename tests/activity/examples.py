from apps.audit import sealing
from apps.audit.models import Event
from apps.tenants.scope import scope
from tests.people import Api

# What an admin gets from these is tested in `test_readers.py`.
ADMINS_MAY = {"list_audit_events", "export_audit_log", "prove_audit_event"}
QUERIES = {"prove_audit_consistency": "old_size=1"}


def populate(world):
    """Everything so far is sealed, and one event waits."""
    agent = Api(world.tokens["party"])
    agent.post("/agent/decisions", {"action": "reply"})
    with scope(world.person.organisation.id):
        sealing.seal_batch()
        world.ids["event_id"] = (
            Event.objects.filter(party_id=world.ids["party_id"]).latest("created_at").id
        )
    agent.post("/agent/decisions", {"action": "reply"})
