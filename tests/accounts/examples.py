from apps.accounts import sign_in
from apps.tenants.scope import scope

BODIES = {"create_party": {"name": "Scribe", "kind": "agent"}}
OPEN = {"read_setup_status"}


def populate(world):
    person = world.person
    party = person.new_party()
    world.ids["party_id"], world.tokens["party"] = party.id, party.token
    with scope(person.organisation.id):
        sign_in.create_link(person.actor, person.member)


OTHER_PAGES = {"/login", "/logout"}
