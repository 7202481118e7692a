"""People say whom their agents may write to, and whom they obey. No agent can."""

import re
from contextlib import suppress

from django.db.transaction import atomic

from apps.audit import services as audit
from apps.constitutions.services import signing
from apps.core.errors import Conflict, Invalid, NotFound, RateLimited
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.messaging import directory
from apps.messaging.models import MAX_ADDRESS, Peer
from apps.tenants.actors import Actor
from apps.tenants.models import Party

KIND = "peer"
MAX_PEERS = 200

_OUTSIDE = re.compile(r"agent://[A-Za-z0-9.:-]+/[A-Za-z0-9_.:@/+~-]+")


@atomic
def allow(actor: Actor, party_id: str, address: str, *, is_parent: bool = False) -> Peer:
    """A colleague's agent can be written to once its person has agreed too."""
    agent = directory.access_agent(actor, party_id)
    signing.lock()  # Or two changes at once could close a circle.
    other = _other(agent, address.strip())
    own = Peer.objects.filter(agent=agent)
    if is_parent:
        _refuse_circle(agent, other.party)
        own.update(is_parent=False)
    peer, _ = Peer.objects.update_or_create(
        organisation_id=actor.organisation_id,
        agent=agent,
        address=other.address,
        defaults={"other": other.party, "is_parent": is_parent},
    )
    if own.count() > MAX_PEERS:
        raise Conflict(f"An agent has at most {MAX_PEERS} peers.", "Remove some first.")
    action = "peer.made_parent" if is_parent else "peer.allowed"
    audit.record(actor, action, peer.id, details={"party_id": agent.id})
    if other.party and not directory.find(agent, other.address):
        _ask(agent, other.party, is_parent)
    answered = inbox.key_of(actor.organisation_id, [KIND, [other.address, agent.id]])
    inbox.withdraw(
        inbox.waiting_for(actor.person_id).filter(key=answered).values_list("pk", flat=True)
    )
    return peer


def _other(agent: Party, address: str) -> directory.Side:
    party_id = directory.own_id(address)
    if party_id is None and len(address) <= MAX_ADDRESS and _OUTSIDE.fullmatch(address):
        return directory.Side(address)
    if party_id and (party := directory.agents().exclude(pk=agent.pk).filter(pk=party_id).first()):
        return directory.Side.of(party)
    raise Invalid(
        "That is not the address of another agent. One looks like agent://host/name.",
        "Ask the agent's person for it.",
        path=["address"],
    )


def _refuse_circle(agent: Party, parent: Party | None) -> None:
    above = parent.id if parent else None
    while above:
        if above == agent.id:
            raise Conflict(
                "That agent is below this one, so it cannot be its parent.",
                "Remove its own parent first.",
            )
        parents = Peer.objects.filter(agent=above, is_parent=True)
        above = parents.values_list("other", flat=True).first()


def _ask(agent: Party, other: Party, is_parent: bool) -> None:
    means = "The two can then write to each other. It gets none of your context, and no power."
    asker, address = str(agent.person_id), directory.address_of(agent.id)
    question = inbox.Question(
        f"May {other.name} exchange messages with an agent of {agent.person}?",
        [("Their agent", agent.name), ("What it means", means)]
        + is_parent * [("They also offer", f"{other.name} may constrain and resume their agent.")],
        yes="Allow",
        facts={"party_id": other.id, "address": address},
    )
    with suppress(RateLimited):
        inbox.ask(
            str(other.person_id), question, kind=KIND, asker_id=asker, about=[address, other.id]
        )


@inbox.on_accept(KIND)
def agree(actor: Actor, item: Item, _: dict[str, str]) -> None:
    facts = inbox.question_of(item).facts
    if not Peer.objects.filter(agent=facts["party_id"], address=facts["address"]).exists():
        allow(actor, facts["party_id"], facts["address"])


@atomic
def remove(actor: Actor, peer_id: str) -> None:
    """What a parent has set stays, until the person lifts it."""
    peer = Peer.objects.filter(pk=peer_id, agent__person_id=actor.person_id).first()
    if peer is None:
        raise NotFound("peer")
    audit.record(actor, "peer.removed", peer.id, details={"party_id": peer.agent_id})
    peer.delete()
