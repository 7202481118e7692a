from apps.accounts import invitations, sign_in
from apps.tenants.actors import Actor
from apps.tenants.scope import scope

BODIES = {"create_party": {"name": "Scribe", "kind": "agent"}}
OPEN = {"read_setup_status"}


def populate(world):
    person = world.person
    party = person.new_party()
    world.ids["party_id"], world.tokens["party"] = party.id, party.token
    with scope(person.organisation.id):
        sign_in.create_link(person.actor, person.member)
        operator = Actor.operator(person.organisation.id)
        invitation, _ = invitations.invite(
            operator, email="guest@example.org", role="member", base_url="http://testserver"
        )
    world.ids["invitation_id"] = invitation.id


OTHER_PAGES = {"/login", "/logout", "/accounts/", "/invitations/"}
