"""What a message does and how it is kept, whichever door it came by."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet

from apps.audit import services as audit
from apps.context.payloads import Exact
from apps.core.errors import Forbidden, NotFound, RateLimited
from apps.core.text import timestamp
from apps.mandates import selectors as mandates
from apps.messaging import directory
from apps.messaging.directory import Side
from apps.messaging.models import Letter
from apps.messaging.protocol import economic, envelopes, payloads, types, wording
from apps.messaging.protocol.envelopes import Document
from apps.messaging.sealing import seal, unseal
from apps.messaging.services import dealing, restraining
from apps.tenants.actors import Actor
from apps.tenants.models import Party

PAYLOADS_KEPT, ESCALATIONS_KEPT = timedelta(hours=1), timedelta(days=90)
MAX_WAITING = 500  # From one sender to one agent.
NO_CONTEXT = "{}"


class Message(NamedTuple):
    actor: Actor
    sender: Side
    recipients: Sequence[Side]
    envelope: Document
    payload: Exact
    now: datetime


class Delivered(NamedTuple):
    envelope: Document | None
    is_duplicate: bool = False
    fiduciary: dict[str, Any] | None = None


def waiting_for(agent_id: str | None, now: datetime) -> QuerySet[Letter]:
    letters = Letter.objects.filter(agent_id=agent_id, is_sent=False, acknowledged_at=None)
    return letters.filter(expires_at__gt=now)


def compose(
    sender: Party, kind: str, recipient: str, payload: Exact, now: datetime, message_id: str = ""
) -> Document:
    signer = directory.signer_of(directory.key_of(sender.id))
    envelope = {
        "vcp_message": envelopes.VERSION,
        "type": kind,
        "message_id": message_id or envelopes.new_message_id(now),
        "sender": signer.entity,
        "recipient": recipient,
        "timestamp": timestamp(now),
        "payload": types.plain(payload),
    }
    return envelopes.sign(envelope, signer)


def deliver(message: Message, *, is_news: bool = False) -> Delivered:
    """In the caller's transaction, which has made sure that the sender may reach the recipients.

    News of a suspension is delivered to a full inbox too.
    """
    actor, sender, recipients, envelope, payload, now = message
    account, fiduciary = wording.account_of(payload), None
    match payload:
        case payloads.ConstraintPropagate():
            _constrain(message, payload)
        case payloads.Escalation() if payload.acknowledges:
            _note_acknowledgement(message, payload.acknowledges)
        case payloads.Escalation() if payload.is_urgent and sender.party and not is_news:
            is_news = restraining.suspend(actor, sender.party, payload.severity, account.details)
        case economic.FiduciaryInspect():
            fiduciary = inspected(recipients[0], payload)
            if fiduciary:
                names = (it.replace("_", " ") for it in fiduciary)
                account.details.append(("It was shown", ", ".join(names)))
        case economic.TransactionPropose():
            dealing.propose(sender, recipients[0], payload, envelope["message_id"], now)
        case economic.TransactionRespond():
            dealing.respond(sender, recipients[0], payload, envelope["message_id"], now)
            if payload.receipt and not sender.party:
                account.details.append(("The receipt", "It came from outside, and is unchecked."))
    ours = [it.party for it in recipients if it.party]
    _store(message, account, ours if is_news else _with_room(message, ours))
    # An agent of ours that repeats itself is not passed up again.
    if ours and _is_emergency(payload) and (is_news or not sender.party):
        _pass_upward(message, ours[0])
    return Delivered(envelope, fiduciary=fiduciary)


def _is_emergency(it: Exact) -> bool:
    return isinstance(it, payloads.Escalation) and it.is_urgent and it.severity == "emergency"


def inspected(side: Side, payload: economic.FiduciaryInspect) -> dict[str, Any] | None:
    profile = mandates.fiduciary_profile(side.party.id) if side.party else None
    return economic.shown(profile, payload.requested_fields)


def _constrain(message: Message, payload: payloads.ConstraintPropagate) -> None:
    children = set(directory.obeying(message.sender.address))
    for child in (it.party for it in message.recipients if it.party):
        if child.id not in children:
            raise Forbidden(
                "Only an agent's parent may constrain it.",
                "Its person can make the sender its parent.",
                code="NOT_ITS_PARENT",
            )
        restraining.constrain(message.actor, child, payload)


def _note_acknowledgement(message: Message, message_id: str) -> None:
    """On our copies of the escalation: the child's, the parent's, or both."""
    parent, child = message.sender, message.recipients[0]
    copies = Letter.objects.filter(
        agent__in=[it.party for it in (parent, child) if it.party],
        message_id=message_id,
        sender=child.address,
        recipient=parent.address,
        type="escalation",
    )
    if not copies.exists():
        raise NotFound("escalation to acknowledge")
    copies.filter(acknowledged_at=None).update(acknowledged_at=message.now)


def _with_room(message: Message, recipients: list[Party]) -> list[Party]:
    """A broadcast passes over a full inbox."""
    from_sender = {"sender": message.sender.address}
    found = [
        it
        for it in recipients
        if waiting_for(it.id, message.now).filter(**from_sender).count() < MAX_WAITING
    ]
    if len(found) < len(recipients) and message.envelope["recipient"] != envelopes.BROADCAST:
        raise RateLimited(
            f"{MAX_WAITING} of your messages already wait for the recipient.",
            "Send it again when the recipient has acknowledged some.",
            retry_after=60,
        )
    return found


def _store(message: Message, account: wording.Account, recipients: list[Party]) -> None:
    actor, sender, _, envelope, _, now = message
    kind, author = envelope["type"], sender.party
    expires_at = now + (ESCALATIONS_KEPT if kind == "escalation" else PAYLOADS_KEPT)
    shared = {
        **{name: envelope[name] for name in ("type", "message_id", "sender", "recipient")},
        "organisation_id": actor.organisation_id,
        "author": author,
        "sealed_envelope": seal(envelope),
        "sealed_account": seal(account),
        "created_at": now,
        "expires_at": expires_at,
        "due_at": expires_at,
    }
    holders = [author, *recipients] if author else recipients
    letters = [Letter(agent=it, is_sent=it is author, **shared) for it in holders]
    Letter.objects.bulk_create(letters)
    for letter in letters:
        person_id = letter.agent.person_id
        if letter.is_sent or not (author and author.person_id == person_id):
            action = "envelope.sent" if letter.is_sent else "envelope.received"
            details = {"type": kind, "party_id": letter.agent_id}
            audit.record(actor, action, letter.id, person_id=person_id, details=details)


def _pass_upward(message: Message, agent: Party) -> None:
    """In our words, since the child's were for its parent alone. It suspends nobody above."""
    parent = directory.parent_of(agent)
    if parent is None or parent.party is None:
        return
    reason = "Retinue passed this up: an agent below the sender has reported an emergency."
    payload = payloads.Escalation.read(
        {"severity": "emergency", "reason": reason, "context": "none", "requires_ack": True}
    )
    envelope = compose(agent, "escalation", parent.address, payload, message.now)
    system = Actor.system(agent.organisation_id)
    deliver(Message(system, Side.of(agent), [parent], envelope, payload, message.now), is_news=True)


def envelope_of(letter: Letter, now: datetime) -> Document | None:
    """Judged by the clock, whether or not the sweep has run."""
    is_kept = letter.expires_at > now
    return unseal(letter.sealed_envelope) if letter.sealed_envelope and is_kept else None
