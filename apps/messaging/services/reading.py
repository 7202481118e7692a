"""An agent reads its inbox, and acknowledges what it has dealt with."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.db.transaction import atomic

from apps.audit import services as audit
from apps.consent import grounds
from apps.consent.disclosure import Disclosure, disclose
from apps.consent.protocol import fields
from apps.constitutions.services.decisions import Asker
from apps.core import jsontext
from apps.core.errors import NotFound
from apps.messaging import directory
from apps.messaging.models import Letter
from apps.messaging.protocol import envelopes, payloads, types
from apps.messaging.protocol.envelopes import Document
from apps.messaging.sealing import seal, unseal
from apps.messaging.services import delivery, sending
from apps.tenants.actors import Actor

MAX_CONTEXT = 8192
PARTS = ("public", "constraints", "preferences")


def opened(actor: Actor, letters: Sequence[Letter], now: datetime) -> list[Document | None]:
    """Context is disclosed as a message is read, so a withdrawn consent holds for it too."""

    @cache
    def disclosed(person_id: str) -> Disclosure | None:
        found = grounds.find(person_id, str(actor.party_id), str(actor.token_id), None, now)
        return disclose(actor, found, now)

    def open_one(letter: Letter) -> Document | None:
        envelope, author = delivery.envelope_of(letter, now), letter.author
        if not (envelope and author) or letter.is_sent or letter.type != "context_share":
            return envelope
        if (disclosure := disclosed(str(author.person_id))) is None:
            return envelope
        context = _fitted({part: dict(getattr(disclosure, part)) for part in PARTS})
        _note_given(letter, [name for part in context.values() for name in part])
        envelope["payload"]["context"] = jsontext.dumps(context).decode()
        return envelopes.sign(envelope, directory.signer_of(directory.key_of(author.id)))

    return [open_one(it) for it in letters]


def _fitted(context: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The longest fields give way. The brief has them all."""
    sizes = [
        (len(jsontext.dumps({name: it})), part, name)
        for part, values in context.items()
        for name, it in values.items()
    ]
    room = MAX_CONTEXT - len(jsontext.dumps(dict.fromkeys(context, "")))
    for size, part, name in sorted(sizes):
        if (room := room - size) < 0:
            del context[part][name]
    return context


@atomic
def _note_given(letter: Letter, names: list[str]) -> None:
    """In the account that the person reads, which names fields and holds no values."""
    copies = Letter.objects.filter(agent=letter.author, message_id=letter.message_id, is_sent=True)
    for sent in copies.select_for_update():
        verb, details = unseal(sent.sealed_account)
        given = [f"{letter.agent.name} was given", ", ".join(map(fields.label, names))]
        if names and given not in details:
            copies.update(sealed_account=seal([verb, [*details, given]]))


@atomic
def acknowledge(asker: Asker, letter_id: str) -> None:
    """It leaves the inbox. An escalation that asks for it is answered with VCP/M's `ACK`."""
    actor, now = asker.actor, asker.now
    agent = directory.agents().select_for_update(no_key=True).filter(pk=actor.party_id).first()
    letter = Letter.objects.filter(pk=letter_id, agent=agent, is_sent=False).first()
    if agent is None or letter is None:
        raise NotFound("message")
    if letter.acknowledged_at:
        return
    envelope = delivery.envelope_of(letter, now)
    if envelope and letter.type == "escalation" and directory.find(agent, letter.sender):
        asked = payloads.Escalation.read(envelope["payload"])
        if asked.requires_ack and not asked.acknowledges:
            answer = types.plain(payloads.acknowledgement(letter.message_id, asked.severity))
            draft = sending.Draft(type="escalation", recipient=letter.sender, payload=answer)
            sending.send(asker, draft)
    holders = [agent.id, letter.author_id if letter.recipient != envelopes.BROADCAST else None]
    copies = Letter.objects.filter(message_id=letter.message_id, sender=letter.sender)
    copies.filter(agent__in=holders, acknowledged_at=None).update(acknowledged_at=now)
    audit.record(actor, "envelope.acknowledged", letter.id)
