"""The torch: one agent hands a session to the next. Only the person lets the next one in."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from django.db.models import Max, Q, QuerySet
from django.db.transaction import atomic
from django.utils import timezone
from pydantic import Field

from apps.audit import services as audit
from apps.constitutions.services.decisions import Asker
from apps.context.payloads import Exact
from apps.core.errors import NotFound
from apps.core.jsontext import map_strings
from apps.core.payloads import Id
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.messaging import directory
from apps.messaging.models import Handoff
from apps.messaging.protocol.envelopes import Address
from apps.messaging.sealing import seal, unseal
from apps.messaging.services import restraining, sending
from apps.recording.access import agent_sessions
from apps.recording.models import Message, Session, SessionGrant
from apps.tenants.actors import Actor
from apps.tokens import scopes
from apps.tokens.models import Token

KIND = "handoff"
IN_A_BRIEF = 3
WITHDRAWN = {"quality_description": "Withdrawn, since the session's text was changed."}


class NewHandoff(Exact):
    session_id: Id
    recipient: Address = Field(description="Another agent of the same person.")
    quality_description: str = Field(min_length=1, max_length=500, description="Where it stands.")
    primes: list[Annotated[str, Field(max_length=80)]] = Field([], max_length=3)
    trajectory: Literal["Improving", "Declining", "Stable"] | None = None
    gift: str | None = Field(None, max_length=2000)
    gestalt_token: str | None = Field(None, max_length=200)


@atomic
def hand_over(asker: Asker, body: NewHandoff) -> tuple[Handoff, Item | None]:
    """With the question to the person, if the next agent cannot yet read the session."""
    actor = asker.actor
    actor.require(scopes.READ)
    session = (
        agent_sessions(actor).select_for_update(no_key=True).filter(pk=body.session_id).first()
    )
    if session is None:
        raise NotFound("session")
    others = directory.agents_of(actor.person_id).exclude(pk=actor.party_id)
    taker = others.filter(pk=directory.own_id(body.recipient)).first()
    if taker is None:
        raise NotFound("recipient", "A session goes only to another agent of the same person.")
    if asker.restraint.suspension:
        raise restraining.suspended()
    words = body.model_dump(exclude={"session_id", "recipient"})
    screen = sending.screen_of(asker)
    earlier = Handoff.objects.filter(session=session, taker=actor.party_id)
    handoff, _ = Handoff.objects.update_or_create(
        organisation_id=actor.organisation_id,
        session=session,
        taker=taker,
        defaults={
            "giver_id": actor.party_id,
            # Ours to count: a receiver may set its trust by it.
            "session_count": (earlier.aggregate(n=Max("session_count"))["n"] or 0) + 1,
            "sealed_words": seal({name: map_strings(it, screen) for name, it in words.items()}),
            "created_at": asker.now,
        },
    )
    _record(actor, "torch.handed", handoff)
    return handoff, None if can_be_read(handoff) else _ask(handoff)


def can_be_read(handoff: Handoff) -> bool:
    """By any live token of the taker."""
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    tokens = Token.objects.filter(unexpired, party=handoff.taker, kind="party", revoked_at=None)
    taker = handoff.taker
    readers = (
        Actor(
            taker.organisation_id, "", taker.person_id, False, frozenset(held.split()), pk, taker.id
        )
        for pk, held in tokens.values_list("pk", "scopes")
    )
    return any(
        it.may(scopes.READ) and agent_sessions(it).filter(pk=handoff.session_id).exists()
        for it in readers
    )


def _ask(handoff: Handoff) -> Item:
    """It holds no words of the session, which may be redacted or deleted while it waits."""
    taker = handoff.taker.name
    means = f"{taker} can then read that session and record into it, and no other."
    question = inbox.Question(
        f"{handoff.giver.name} wants to hand a session to {taker}",
        [("What it means", means), ("Which session", "Review shows it, with the agent's note.")],
        link="/messages/handoffs",
        yes="Allow",
        facts={"handoff_id": handoff.id},
    )
    return inbox.ask(handoff.session.owner_id, question, kind=KIND, asker_id=handoff.giver_id)[0]


def of_person(person_id: str) -> QuerySet[Handoff]:
    handoffs = Handoff.objects.filter(taker__person_id=person_id, session__purging=False)
    return handoffs.select_related("session", "giver", "taker")


def _access(actor: Actor, handoff_id: str) -> Handoff:
    handoff = (
        of_person(actor.person_id).select_for_update(of=["self"]).filter(pk=handoff_id).first()
    )
    if handoff is None:
        raise NotFound("handoff")
    return handoff


@atomic
def allow(actor: Actor, handoff_id: str) -> None:
    handoff = _access(actor, handoff_id)
    SessionGrant.objects.get_or_create(
        organisation_id=actor.organisation_id, agent=handoff.taker, session=handoff.session
    )
    _settle(actor, "torch.allowed", handoff)


@inbox.on_accept(KIND)
def allow_from_inbox(actor: Actor, item: Item, _: dict[str, str]) -> None:
    allow(actor, inbox.question_of(item).facts["handoff_id"])


@atomic
def take_back(actor: Actor, handoff_id: str) -> None:
    handoff = _access(actor, handoff_id)
    SessionGrant.objects.filter(agent=handoff.taker, session=handoff.session).delete()
    _settle(actor, "torch.taken_back", handoff)
    handoff.delete()


def _settle(actor: Actor, action: str, handoff: Handoff) -> None:
    waiting = inbox.waiting_for(actor.person_id).filter(kind=KIND)
    inbox.withdraw([it.id for it in waiting if handoff.id in inbox.question_of(it).facts.values()])
    _record(actor, action, handoff)


def _record(actor: Actor, action: str, handoff: Handoff) -> None:
    details = {"party_id": handoff.taker_id}
    audit.record(actor, action, handoff.id, session_id=handoff.session_id, details=details)


def withdraw_words(session: Session, _: Sequence[Message]) -> None:
    """A torch may quote what was edited, redacted or deleted."""
    Handoff.objects.filter(session=session).update(sealed_words=None)


def words_of(handoff: Handoff) -> dict[str, Any]:
    return unseal(handoff.sealed_words) if handoff.sealed_words else WITHDRAWN


def note_of(handoff: Handoff) -> str:
    words = words_of(handoff)
    said = [words["quality_description"], *words.get("primes", ()), words.get("gift")]
    return "\n".join(filter(None, said))


def torches_for(actor: Actor, session_id: str | None) -> list[dict[str, Any]]:
    """That of the session, which the caller has opened; or the newest that the token may read."""
    handoffs = Handoff.objects.filter(taker=actor.party_id, session__archived_at=None)
    if session_id:
        handoffs = handoffs.filter(session=session_id)
    else:
        handoffs = handoffs.filter(session__in=agent_sessions(actor))
    return [
        {
            "session_id": it.session_id,
            "handed_by": it.giver.name,
            "handed_at": it.created_at,
            "session_count": it.session_count,
            **words_of(it),
        }
        for it in handoffs.select_related("giver").order_by("-created_at")[:IN_A_BRIEF]
    ]
