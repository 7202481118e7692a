from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from apps.context.models import Relationship
from apps.context.payloads.relational import (
    MAX_NORMS,
    Handoff,
    NewNorm,
    RelationshipChange,
    SelfReportBody,
)
from apps.context.protocol.relational import Relation
from apps.context.services.changes import changing
from apps.core.errors import Conflict, Invalid, NotFound
from apps.tenants.actors import Actor
from apps.tenants.models import Party

MAX_PROPOSALS = 10

Pair = tuple[Party, Relation]


@contextmanager
def _changing(
    actor: Actor, party_id: str | None, action: str
) -> Iterator[tuple[Party, Relation, datetime]]:
    with changing(actor, f"context.relationship.{action}", party_id or "") as person:
        party, relation = person.relation(party_id)
        yield party, relation, person.now
        Relationship(
            organisation_id=actor.organisation_id,
            vault_id=person.person_id,
            party=party,
            sealed=person.key.seal(relation),
        ).save()


def report_self(actor: Actor, body: SelfReportBody) -> Pair:
    with _changing(actor, actor.party_id, "reported") as (party, relation, now):
        relation.hear(body.report(now))
    return party, relation


def hand_torch(actor: Actor, body: Handoff) -> Pair:
    with _changing(actor, actor.party_id, "handed_on") as (party, relation, now):
        relation.receive(relation.make_torch(body.gift, now), body.session_id)
    return party, relation


def add_norm(actor: Actor, party_id: str | None, body: NewNorm) -> Pair:
    """An agent only proposes: its norm is not active until the person accepts it."""
    with _changing(actor, party_id, "changed") as (party, relation, now):
        norm = body.norm(now)
        waiting = sum(not it.active for it in relation.norms)
        if len(relation.norms) >= MAX_NORMS or (actor.party_id and waiting >= MAX_PROPOSALS):
            raise Conflict(
                f"There is room for {MAX_NORMS} norms, and {MAX_PROPOSALS} that are proposed.",
                "The person must accept or remove one first.",
            )
        relation.norms.append(replace(norm, origin="ai", active=False) if actor.party_id else norm)
    return party, relation


def answer_norm(actor: Actor, party_id: str, norm_id: str, *, accepted: bool) -> None:
    with _changing(actor, party_id, "changed") as (_, relation, _):
        if norm_id not in {it.norm_id for it in relation.norms}:
            raise NotFound("norm")
        relation.norms = [
            replace(it, active=True) if it.norm_id == norm_id else it
            for it in relation.norms
            if accepted or it.norm_id != norm_id
        ]


def change(actor: Actor, party_id: str, body: RelationshipChange) -> Pair:
    with _changing(actor, party_id, "changed") as (party, relation, now):
        relation.granted_standing = body.standing or relation.granted_standing
        if body.established_norms is not None:
            relation.norms = [it.norm(now) for it in body.established_norms]
            if len({it.norm_id for it in relation.norms}) < len(relation.norms):
                raise Invalid("Two norms have the same norm_id.", path=["established_norms"])
    return party, relation
