"""Envelopes from outside, which bring a signature in place of a token."""

from datetime import datetime
from itertools import groupby
from typing import Any

from django.db.transaction import atomic

from apps.core.errors import Forbidden, Refusal
from apps.messaging import directory
from apps.messaging.directory import Side
from apps.messaging.models import Letter, Peer
from apps.messaging.protocol import envelopes, payloads, types
from apps.messaging.protocol.envelopes import BROADCAST, Envelope
from apps.messaging.services import delivery, sending
from apps.messaging.services.delivery import Delivered, Message
from apps.tenants.actors import Actor
from apps.tenants.scope import every_organisation, scope


def receive(document: Any, now: datetime) -> Delivered:
    """Until the signature holds, no answer depends on who is here."""
    envelope, data = Envelope.read(document), envelopes.signed_part(document)
    envelopes.require_fresh(envelope.timestamp, now)
    results, refusals = [], []
    for organisation_id, peer_ids in _expecting(envelope):
        with scope(organisation_id):
            is_ours = envelope.recipient == BROADCAST or directory.own_id(envelope.recipient)
            anchored = directory.anchored_keys(envelope.sender, now) if is_ours else []
            if envelopes.is_signed(envelope.signature, data, anchored):
                try:
                    results.append(_accept(organisation_id, peer_ids, envelope, document, now))
                except Refusal as refusal:  # It must not keep a broadcast from the others.
                    refusals.append(refusal)
    if refusals:
        raise refusals[0]
    if not results:
        raise Forbidden(
            "The message is not accepted from this sender for this recipient.",
            "Sign it with a key that the recipient's organisation has anchored.",
            "Ask the recipient's person to allow your address.",
            code="SENDER_NOT_ACCEPTED",
        )
    return min(results, key=lambda it: it.is_duplicate)


def _expecting(envelope: Envelope) -> list[tuple[str, list[str]]]:
    peers = Peer.objects.filter(address=envelope.sender, other=None, agent__removed_at=None)
    if envelope.recipient != BROADCAST:
        peers = peers.filter(agent=envelopes.parts(envelope.recipient)[1])
    with every_organisation(because="whoever has allowed the sender decides where it goes"):
        rows = list(peers.order_by("organisation").values_list("organisation", "pk"))
    return [(key, [pk for _, pk in group]) for key, group in groupby(rows, lambda it: it[0])]


@atomic
def _accept(
    organisation_id: str, peer_ids: list[str], envelope: Envelope, document: Any, now: datetime
) -> Delivered:
    payload = types.read(envelope.type, envelope.payload)
    # Locked, so that a retry which overlaps the first attempt finds it.
    locked = Peer.objects.select_for_update(of=["self"]).filter(pk__in=peer_ids)
    peers = list(locked.select_related("agent").order_by("agent_id"))
    if envelope.recipient == BROADCAST:
        sending.require_broadcastable(envelope.type)
        peers = [it for it in peers if it.is_parent or envelope.type != "constraint_propagate"]
    same = Letter.objects.filter(message_id=envelope.message_id, sender=envelope.sender)
    served = set(same.filter(agent__in=[it.agent for it in peers]).values_list("agent", flat=True))
    recipients = [Side.of(it.agent) for it in peers if it.agent_id not in served]
    if not recipients:
        return Delivered(None, is_duplicate=bool(served))
    if isinstance(payload, payloads.ContextShare):
        # No consent stands behind an outsider's context. Without it, the signature is void.
        payload = payload.model_copy(
            update={"context": delivery.NO_CONTEXT, "personal_state": None}
        )
        document = {name: it for name, it in document.items() if name != "signature"}
        document["payload"] = types.plain(payload)
    system, sender = Actor.system(organisation_id), Side(envelope.sender)
    return delivery.deliver(Message(system, sender, recipients, document, payload, now))
