from apps.consent.models import Seat
from apps.consent.services import consents
from apps.tenants.models import Party
from apps.tenants.scope import scope
from tests.people import Api

BODIES = {
    "give_consent": lambda ids: {
        "party_id": ids["party_id"],
        "profile_id": ids["profile_id"],
        "purpose": "Errands",
    },
    "accept_readers": {},
}
ADMIN_FORMS = {"seat.add": {"party": "pty_0_studio", "email": "admin@example.org"}}


def populate(world):
    """The person's agent has one consent, and a coach, for whom they also read, another."""
    person, ids = world.person, world.ids
    ours = {"organisation": person.organisation}
    terms = {"profile_id": None, "names": ["progress"], "purpose": world.private_text}
    with scope(person.organisation.id):
        coach = Party.objects.create(name="Coach", kind="coach", **ours)
        ids["seat_id"] = Seat.objects.create(party=coach, member=person.member, **ours).id
        ids["agent_consent_id"] = consents.grant(person.actor, party_id=ids["party_id"], **terms)[
            0
        ].id
        given = consents.grant(person.actor, party_id=coach.id, **terms)
    ids.update(consent_id=given.consent.id, receipt_id=given.receipt.id, person_id=person.member.id)
    asked = Api(world.tokens["party"]).post("/consent-requests", {"purpose": world.private_text})
    ids["request_id"] = asked["id"]


def populate_admin(world, admin):
    with scope(admin.organisation.id):
        studio = {"organisation": admin.organisation, "name": "Studio", "kind": "coach"}
        Party.objects.get_or_create(pk="pty_0_studio", **studio)
        guild = Party.objects.create(**studio | {"name": "Guild"})
        inviter = {"member": world.person.member, "may_invite": True}
        Seat.objects.create(organisation=admin.organisation, party=guild, **inviter)
