"""Messages and agents as their person reads them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from apps.constitutions import restraints
from apps.constitutions.models import AgentRestraint
from apps.constitutions.protocol.restraints import Restraint
from apps.messaging import directory
from apps.messaging.models import Letter, Peer
from apps.messaging.protocol.wording import Account
from apps.messaging.sealing import unseal
from apps.tenants.models import Party


class Standing(NamedTuple):
    agent: Party
    address: str
    restraint: Restraint
    suspended_at: datetime | None
    peers: list[dict[str, Any]]


def letters_of(person_id: str) -> QuerySet[Letter]:
    """All that their agents sent, and what these got from anyone else's."""
    own = list(Party.objects.filter(person_id=person_id).values_list("pk", flat=True))
    letters = Letter.objects.filter(Q(is_sent=True) | ~Q(author__in=own), agent__in=own)
    return letters.defer("sealed_envelope")


def in_words(person_id: str, letters: Sequence[Letter]) -> list[dict[str, Any]]:
    names = directory.names_for(person_id, {it for one in letters for it in _ends(one)})
    accounts = (Account(*unseal(it.sealed_account)) for it in letters)
    return [
        {
            "id": it.id,
            "agent_id": it.agent_id,
            "direction": "sent" if it.is_sent else "received",
            "type": it.type,
            "summary": account.sentence(*map(names.__getitem__, _ends(it))),
            "details": [{"heading": heading, "text": text} for heading, text in account.details],
            "created_at": it.created_at,
            "acknowledged_at": it.acknowledged_at,
        }
        for it, account in zip(letters, accounts, strict=True)
    ]


def _ends(letter: Letter) -> tuple[str, str]:
    return letter.sender, letter.recipient if letter.is_sent else directory.address_of(
        letter.agent_id
    )


def standings(person_id: str, agents: Sequence[Party]) -> list[Standing]:
    held = AgentRestraint.objects.in_bulk([it.id for it in agents])
    live = Peer.objects.filter(agent__in=agents, other__removed_at=None)
    peers = list(live.select_related("other").order_by("-is_parent", "created_at"))
    agreed = set(Peer.objects.filter(other__in=agents).values_list("agent", "other"))
    names = directory.names_for(person_id, {it.address for it in peers})

    def row(peer: Peer) -> dict[str, Any]:
        is_colleagues = bool(peer.other and peer.other.person_id != person_id)
        return {
            "id": peer.id,
            "address": peer.address,
            "name": names[peer.address],
            "is_parent": peer.is_parent,
            "is_waiting": is_colleagues and (peer.other_id, peer.agent_id) not in agreed,
        }

    rows = (held.get(it.id) or AgentRestraint() for it in agents)
    return [
        Standing(
            agent,
            directory.address_of(agent.id),
            restraints.of(it.suspension, it.constraints),
            it.suspended_at,
            [row(peer) for peer in peers if peer.agent_id == agent.id],
        )
        for agent, it in zip(agents, rows, strict=True)
    ]
