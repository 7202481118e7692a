import json

from django.utils import timezone

from apps.constitutions.models import AgentBinding, Anchor, Constitution, Contact, Elicited, Issuer
from apps.constitutions.services import publishing
from apps.tenants.scope import scope
from tests.constitutions.helpers import ISSUER, anchors, document, written

BODIES = {
    "draft_constitution": written("user.another.draft"),
    "publish_constitution": {},
    "revoke_constitution": {},
    "bind_agent": {"constitution": "sentinel_max"},
    "parse_identity": {"value": "family.safe.guide"},
    "parse_csm1": {"value": "N5+F"},
}
QUERIES = {"read_revocation_status": "jti=550e8400-e29b-41d4-a716-446655440001"}
OPEN = {"read_trust_anchors", "read_revocation_list", "read_revocation_status"}
CHANGES_NOTHING = {"parse_identity", "parse_csm1"}
ADMIN_FORMS = {
    "anchor.add": {"text": json.dumps(anchors())},
    "version.revoke": {"reason": "superseded"},
}


def populate(world):
    """Every walk pays for this, so the rows are made directly."""
    member, ours = world.person.member, {"organisation": world.person.organisation}
    name, now = f"user.{world.private_text}.rules", timezone.now()
    with scope(member.organisation_id):
        issuer, draft = Issuer.objects.get(), json.dumps(written(name, version="1.1.0"))
        own = Constitution.objects.create(owner=member, name=name, draft=draft, **ours)
        publishing.release(world.person.actor, issuer, own, document(name), world.private_text)
        AgentBinding.objects.create(party_id=world.ids["party_id"], reference=name, **ours)
        key = {"public_key": ISSUER.public_key, "valid_from": now, "valid_until": now}
        Anchor.objects.create(
            entity="rules.example",
            role="issuer",
            key_name=own.id[-8:],
            state="active",
            **key,
            **ours,
        )
        Contact.objects.create(person=member, human=member, **ours)
        Elicited.objects.create(person=member, asker_id=own.id, field="job", expires_at=now, **ours)
    world.ids.update(constitution_id=own.id, issuer_id=issuer.id)


def populate_admin(world, admin):
    admin.post("/constitutions", written())
