"""Parties' tokens, and the sessions that an agent starts with its own."""

from collections.abc import Sequence

from django.db import transaction

from apps.accounts.parties import access_party
from apps.consent.services import readers
from apps.core.errors import Invalid, NotFound
from apps.core.text import single_line
from apps.recording.access import access_topic, given_topics
from apps.recording.models import Session, TopicGrant
from apps.recording.services import sessions
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT
from apps.tokens import scopes
from apps.tokens import services as tokens
from apps.tokens.models import Kind


@transaction.atomic
def mint_party_token(
    actor: Actor,
    party_id: str,
    *,
    name: str = "",
    granted: Sequence[str] | None = None,
    topic_ids: Sequence[str] = (),
    expires_in: tokens.Lifetime = "never",
) -> tokens.Minted:
    party = access_party(actor, party_id)
    is_agent = party.kind == AGENT
    if granted is None:
        granted = scopes.AGENT_DEFAULT if is_agent else scopes.STAKEHOLDER_DEFAULT
    tokens.check_scopes(actor, granted, scopes.AGENT if is_agent else scopes.STAKEHOLDER)
    if topic_ids and not is_agent:
        raise Invalid("Only an agent's token can be given topics.", path=["topic_ids"])
    topics = [access_topic(actor, it, lock=True, live=True) for it in sorted(set(topic_ids))]
    minted = tokens.mint(
        actor,
        Kind.PARTY,
        name=single_line(name) or party.name,
        granted=granted,
        member_id=party.person_id,
        party_id=party.id,
        expires_in=expires_in,
    )
    readers.announce(party)
    TopicGrant.objects.bulk_create(
        TopicGrant(organisation_id=actor.organisation_id, token=minted.token, topic=topic)
        for topic in topics
    )
    return minted


def start_session(actor: Actor, *, title: str, topic_id: str | None) -> Session:
    """Always Wild: only the person may decide that secrets are kept."""
    if topic_id and not given_topics(actor).filter(pk=topic_id).exists():
        raise NotFound("topic", "Leave `topic_id` out, or use a topic that the token was given.")
    return sessions.create(actor, title=title, topic_id=topic_id)
