from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.audit import services as audit
from apps.core.errors import Invalid, NotFound
from apps.core.text import single_line
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Party
from apps.tokens import idempotency
from apps.tokens import services as tokens

Leaver = Callable[[Actor, Party], None]

_leavers: list[Leaver] = []


def on_removal(leaver: Leaver) -> Leaver:
    """For upper apps. It is called within the transaction that removes a party."""
    _leavers.append(leaver)
    return leaver


def visible_parties(actor: Actor) -> QuerySet[Party]:
    """The person's own agents, and the organisation's stakeholders."""
    return Party.objects.filter(Q(person_id=actor.person_id) | Q(person=None), removed_at=None)


def access_party(actor: Actor, party_id: str) -> Party:
    """Locks a party for a change: an agent by its person, a stakeholder by an admin."""
    party = visible_parties(actor).select_for_update(no_key=True).filter(pk=party_id).first()
    if party is None:
        raise NotFound("party")
    if party.kind != AGENT:
        actor.require_admin()
    return party


@transaction.atomic
def create_party(actor: Actor, *, name: str, kind: str, manifest: dict[str, Any]) -> Party:
    if kind != AGENT:
        actor.require_admin()
    if not single_line(name):
        raise Invalid("The party needs a name.", path=["name"])
    party = Party.objects.create(
        organisation_id=actor.organisation_id,
        name=single_line(name),
        kind=kind,
        person_id=actor.person_id if kind == AGENT else None,
        manifest=manifest,
    )
    audit.record(actor, "party.created", party.id, details={"is_agent": kind == AGENT})
    return party


@transaction.atomic
def remove_party(actor: Actor, party_id: str) -> None:
    _remove(actor, access_party(actor, party_id))


@transaction.atomic
def remove_any_party(actor: Actor, party_id: str) -> None:
    """An admin may stop anyone's agent, though never make a token for it."""
    actor.require_admin()
    parties = Party.objects.select_for_update(no_key=True)
    party = parties.filter(pk=party_id, removed_at=None).first()
    if party is None:
        raise NotFound("party")
    _remove(actor, party)


@transaction.atomic
def remove_agents_of(actor: Actor, member_id: str) -> None:
    agents = Party.objects.select_for_update(no_key=True)
    for agent in agents.filter(person_id=member_id, removed_at=None):
        _remove(actor, agent)


def _remove(actor: Actor, party: Party) -> None:
    party.removed_at = timezone.now()
    party.save(update_fields=["removed_at"])
    tokens.revoke_all(actor, party.tokens.all())
    idempotency.forget([party.id])
    for leaver in _leavers:
        leaver(actor, party)
    audit.record(actor, "party.removed", party.id, person_id=party.person_id)
