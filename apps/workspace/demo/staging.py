"""Adds the sample organisation once, and makes fresh ways into it."""

from typing import NamedTuple

from django.db import transaction

from apps.accounts import members, sign_in
from apps.accounts.parties import visible_parties
from apps.agents.services import mint_party_token
from apps.consent.selectors import live_of
from apps.consent.services import consents
from apps.core.errors import Conflict
from apps.recording.access import own_topics
from apps.tenants.actors import EVERY_SCOPE, Actor
from apps.tenants.models import AGENT, Member, Organisation, Role
from apps.tenants.scope import every_organisation, scope
from apps.tokens import services as tokens
from apps.workspace.demo import sample
from apps.workspace.demo.scenes import every_scene

VISITORS = {"person": "isaura", "coach": "tobiah", "admin": "marguerite"}
TOKEN_NAME = "From retinue demo"
TOKEN_LIFE: tokens.Lifetime = "7d"


class Entrance(NamedTuple):
    is_new: bool
    links: dict[str, str]  # Paths, by the part that the visitor plays.
    tokens: dict[str, str]


@transaction.atomic
def stage(slug: str) -> Entrance:
    with every_organisation(because="the operator names an organisation by its slug"):
        is_new = not Organisation.objects.filter(slug=slug).exists()
    organisation = members.ensure_organisation(slug)
    with scope(organisation.id):
        if is_new:
            cast = sample.assemble(organisation)
            for scene in every_scene():
                scene.play(cast)
        return _admit(organisation, is_new)


def _admit(organisation: Organisation, is_new: bool) -> Entrance:
    visitors = {part: _invented(organisation, name) for part, name in VISITORS.items()}
    operator, entrance = Actor.operator(organisation.id), Entrance(is_new, {}, {})
    for part, member in visitors.items():
        entrance.links[part] = sign_in.create_link(operator, member)
        if member.role != Role.STAKEHOLDER:
            entrance.tokens[part] = tokens.mint_personal(
                Actor.person(member), name=TOKEN_NAME, granted=[EVERY_SCOPE], expires_in=TOKEN_LIFE
            ).secret
    person, admin = Actor.person(visitors["person"]), Actor.person(visitors["admin"])
    for consent in live_of(person.person_id).filter(party__name=sample.COACH_NAME)[:1]:
        minted = _mint(admin, consent.party_id)
        consents.accept_readers(person, consent.id, [minted.token.id])
        entrance.tokens["coach"] = minted.secret
    for agent in visible_parties(person).filter(name=sample.AGENT_NAME, kind=AGENT)[:1]:
        topics = own_topics(person).filter(archived_at=None)
        entrance.tokens["agent"] = _mint(person, agent.id, *(it.id for it in topics)).secret
    return entrance


def _mint(actor: Actor, party_id: str, *topic_ids: str) -> tokens.Minted:
    return mint_party_token(
        actor, party_id, name=TOKEN_NAME, topic_ids=topic_ids, expires_in=TOKEN_LIFE
    )


def _invented(organisation: Organisation, name: str) -> Member:
    """Only the operator can have confirmed such an address, so this is nobody's real login."""
    member = members.with_address(sample.address(name, organisation))
    if member is None or not member.user.email_confirmed:
        raise Conflict(
            f"The organisation {organisation.slug} is not a sample, or its people have changed. "
            "Nothing was done. Name a new one with --org."
        )
    return member
