from django.utils import timezone

from apps.constitutions import policy
from apps.constitutions.models import AgentRestraint
from apps.constitutions.services.decisions import Asker
from apps.messaging.directory import address_of
from apps.messaging.models import Deal, Handoff, Letter, Peer
from apps.messaging.sealing import seal
from apps.messaging.services import sending
from apps.recording.models import SessionGrant
from apps.tenants.models import Party
from apps.tenants.scope import scope
from tests.messaging.helpers import ANNOUNCEMENT, escalation

PEER = {"address": "agent://partner.example/desk"}
BODIES = {
    "send_message": lambda ids: {
        "type": "constitution_announce",
        "recipient": ids["child_id"],
        "payload": ANNOUNCEMENT,
    },
    "hand_over_session": lambda ids: {
        "session_id": ids["session_id"],
        "recipient": ids["child_id"],
        "quality_description": "Half done",
    },
    "negotiate": {"type": "vcp-hello", "version": "3.1"},
    "allow_peer": PEER,
    **{name: {} for name in ("acknowledge", "resume_child", "suspend_agent", "resume_agent")},
}
FORMS = {"allow-peer": PEER}
CHANGES_NOTHING = {"negotiate"}
OTHER_PAGES = {"/.well-known/vcp/"}


def populate(world):
    person, ids, now = world.person.actor, world.ids, timezone.now()
    ours = {"organisation": world.person.organisation}
    with scope(person.organisation_id):
        child = Party.objects.create(name="Child", kind="agent", person=world.person.member, **ours)
        parent = {"other_id": ids["party_id"], "address": address_of(ids["party_id"])}
        peer = Peer.objects.create(agent=child, is_parent=True, **parent, **ours)
        subject = policy.Subject(person.member_id, policy.current_revision())
        asker = Asker(person._replace(party_id=child.id), subject, policy.Setting(), now, {})
        said = escalation("warning", world.private_text)
        sending.send(asker, sending.Draft(type="escalation", payload=said))
        AgentRestraint.objects.create(party=child, suspension="critical", suspended_at=now, **ours)
        Deal.objects.create(key=child.id, buyer=child, status="closed", sealed=seal({}), **ours)
        handed = {"session_id": ids["session_id"], **ours}
        SessionGrant.objects.create(agent=child, **handed)
        words = seal({"quality_description": world.private_text})
        handoff = Handoff.objects.create(
            giver=child, taker_id=ids["party_id"], session_count=1, sealed_words=words, **handed
        )
        letter = Letter.objects.get(agent=ids["party_id"])
    ids.update(child_id=child.id, peer_id=peer.id, handoff_id=handoff.id, letter_id=letter.id)
