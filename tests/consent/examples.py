from apps.consent.models import Reader, Seat
from apps.tenants.models import Party
from apps.tenants.scope import scope

BODIES = {
    "give_consent": lambda ids: {
        "party_id": ids["party_id"],
        "profile_id": ids["profile_id"],
        "purpose": "Errands",
    },
    "accept_readers": {},
}


def populate(world):
    person, ids = world.person, world.ids
    terms = {"party_id": ids["party_id"], "purpose": world.private_text, "fields": ["progress"]}
    ids["consent_id"], ids["person_id"] = person.post("/consents", terms)["id"], person.member.id
    ours = {"organisation": person.organisation}
    with scope(person.organisation.id):
        coach = Party.objects.create(name="Coach", kind="coach", **ours)
        seat = Seat.objects.create(party=coach, member=person.member, **ours)
        Reader.objects.create(consent_id=ids["consent_id"], seat=seat, **ours)
