"""Agents' addresses and keys, and who may write to whom."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet

from apps.audit import services as audit
from apps.constitutions.models import Anchor, Issuer
from apps.constitutions.protocol.bundles import Signer, moment
from apps.constitutions.services.signing import KEY_LIFE
from apps.core import keys
from apps.core.errors import NotFound
from apps.messaging.models import AgentKey, Peer
from apps.messaging.protocol import envelopes
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Party
from apps.tenants.scope import scoped_organisation
from apps.tenants.wrapping import require_present_secret

PERSON = "person"  # The name in the address of an escalation that has no parent to go to.


class Side(NamedTuple):
    """One end of a message."""

    address: str
    party: Party | None = None  # None outside the organisation.

    @classmethod
    def of(cls, party: Party) -> "Side":
        return cls(address_of(party.id), party)


def host() -> str:
    return _host(str(scoped_organisation()))


@lru_cache(maxsize=1024)
def _host(organisation_id: str) -> str:
    """The issuer's name, which never changes."""
    return Issuer.objects.get().name


def address_of(agent_id: str) -> str:
    return envelopes.address(host(), agent_id)


def own_id(address: str) -> str | None:
    """The id in an address of this organisation. A bare id is taken too."""
    found_host, name = envelopes.parts(address)
    return name if found_host == host() else None if found_host else address


def agents() -> QuerySet[Party]:
    return Party.objects.filter(kind=AGENT, removed_at=None).defer("manifest")


def agents_of(person_id: str | None) -> QuerySet[Party]:
    return agents().filter(person_id=person_id)


def access_agent(actor: Actor, party_id: str | None) -> Party:
    agent = agents_of(actor.person_id).filter(pk=party_id).first()
    if agent is None:
        raise NotFound("agent")
    return agent


def reachable(agent: Party) -> QuerySet[Party]:
    """Its person's other agents, and colleagues' where both people have agreed."""
    named = Peer.objects.filter(agent=agent).values("other")
    naming = Peer.objects.filter(other=agent).values("agent")
    agreed = Q(pk__in=named) & Q(pk__in=naming)
    return agents().filter(Q(person_id=agent.person_id) | agreed).exclude(pk=agent.pk)


def outside_peers(agent: Party) -> QuerySet[Peer]:
    return Peer.objects.filter(agent=agent, other=None)


def find(agent: Party, address: str) -> Side | None:
    """An agent that it may write to."""
    if (party_id := own_id(address)) is None:
        return Side(address) if outside_peers(agent).filter(address=address).exists() else None
    party = reachable(agent).filter(pk=party_id).first()
    return Side.of(party) if party else None


def parent_of(agent: Party) -> Side | None:
    peer = Peer.objects.filter(agent=agent, is_parent=True).first()
    return find(agent, peer.address) if peer else None


def obeying(address: str) -> QuerySet[Peer, Any]:
    """The ids of the agents whose people made that address their parent."""
    return Peer.objects.filter(address=address, is_parent=True).values_list("agent", flat=True)


def key_of(agent_id: str) -> AgentKey:
    if key := AgentKey.objects.filter(pk=agent_id).first():
        return key
    with transaction.atomic():
        require_present_secret()
        ours = str(scoped_organisation())
        key, is_new = AgentKey.objects.get_or_create(organisation_id=ours, agent_id=agent_id)
        if is_new:
            owner = key.agent.person_id
            audit.record(Actor.system(ours), "agent.key_made", agent_id, person_id=owner)
        return key


def signer_of(key: AgentKey) -> Signer:
    return Signer(address_of(key.agent_id), key.agent_id, keys.unwrap(key.wrapped_key))


def anchors_of(key: AgentKey) -> dict[str, Any]:
    """What a receiver elsewhere anchors, in the form of a constitution's trust anchors."""
    signer = signer_of(key)
    described = {
        "id": signer.key_id,
        "algorithm": "ed25519",
        "public_key": signer.public_key,
        "state": "active",
        "valid_from": moment(key.created_at - timedelta(minutes=5)),
        "valid_until": moment(key.created_at + KEY_LIFE),
    }
    return {signer.entity: {"type": "issuer", "keys": [described]}}


def anchored_keys(address: str, now: datetime) -> list[str]:
    """Those that an admin anchored for this sender, or for its whole host."""
    usable = Anchor.objects.filter(
        entity__in=[address, envelopes.parts(address)[0]],
        role="issuer",
        state__in=["active", "rotating"],
        valid_from__lte=now,
        valid_until__gte=now,
    )
    return list(usable.values_list("public_key", flat=True))


def names_for(person_id: str, addresses: Iterable[str]) -> dict[str, str]:
    """As the person reads them. A colleague's agent could have the name of one of their own."""
    ids = {it: own_id(it) for it in addresses}
    parties = Party.objects.select_related("person__user").in_bulk(set(filter(None, ids.values())))
    names = {envelopes.BROADCAST: "all its peers", address_of(PERSON): "you"}
    for address, party_id in ids.items():
        if party := parties.get(party_id):
            whose = "" if party.person_id == person_id else f" (for {party.person})"
            names[address] = party.name + whose
        names.setdefault(address, "an erased agent" if party_id else address)
    return names
