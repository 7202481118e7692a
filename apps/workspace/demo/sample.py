"""The people of the sample, and what every scene starts from."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from apps.accounts import members, parties
from apps.agents.services import mint_party_token
from apps.context.payloads.profiles import ProfileDocument
from apps.context.services import profiles
from apps.core.sql import Database
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Member, Organisation, Role
from apps.tokens.authentication import authenticate

NAME = "Sample (invented people)"
ROLES = {
    "isaura": Role.MEMBER,
    "benedek": Role.MEMBER,
    "tobiah": Role.STAKEHOLDER,
    "marguerite": Role.ADMIN,
}
AGENT_NAME, COACH_NAME = "Pocket assistant", "Tobiah Lund, cello teacher"


class Sample(NamedTuple):
    person: Actor  # Isaura, a sound archivist who is learning the cello.
    colleague: Actor  # Benedek.
    coach: Member  # Tobiah, her teacher.
    admin: Actor  # Marguerite.
    agent: Actor  # Isaura's. Its `party_id` is the agent's id.
    home_profile_id: str


def address(name: str, organisation: Organisation) -> str:
    """Nobody can own an address under `.invalid`, so no mail can open these logins."""
    return f"{name}@{organisation.slug}.invalid"


def read(name: str) -> Any:
    return yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_text("utf-8"))


def assemble(organisation: Organisation) -> Sample:
    operator = Actor.operator(organisation.id)
    members.update_organisation(operator, name=NAME)
    isaura, benedek, tobiah, marguerite = (
        members.ensure_member(operator, address(name, organisation), role)
        for name, role in ROLES.items()
    )
    person = Actor.person(isaura)
    home = profiles.create(person, ProfileDocument.read(read("profiles")["home"]))
    party = parties.create_party(person, name=AGENT_NAME, kind=AGENT, manifest={})
    minted = mint_party_token(person, party.id, expires_in="1h")
    agent = authenticate(Database(), minted.secret).actor
    return Sample(
        person, Actor.person(benedek), tobiah, Actor.person(marguerite), agent, home.row.id
    )
