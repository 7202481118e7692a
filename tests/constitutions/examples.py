import json

from django.utils import timezone

from apps.constitutions.models import Contact, Elicited, Issuer
from apps.constitutions.services import importing
from apps.tenants.actors import Actor
from apps.tenants.scope import scope
from tests.constitutions.helpers import anchors, publish, written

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
    person, name = world.person, f"user.{world.private_text}.rules"
    organisation = person.organisation
    # An admin's would be the organisation's, which is not private.
    if not person.actor.is_admin:
        world.ids["constitution_id"] = publish(person, name, title=world.private_text)["id"]
        person.post("/constitutions", written(name, version="1.1.0"))
    person.put(f"/parties/{world.ids['party_id']}/constitution", BODIES["bind_agent"])
    with scope(organisation.id):
        world.ids["issuer_id"] = Issuer.objects.get().id
        importing.add_anchors(Actor.operator(organisation.id), json.dumps(anchors()))
        own = {"organisation": organisation, "person": person.member}
        Contact.objects.get_or_create(human=person.member, **own)
        Elicited.objects.create(
            asker_id=world.ids["party_id"], field="role", expires_at=timezone.now(), **own
        )


def populate_admin(world, admin):
    admin.post("/constitutions", written())
