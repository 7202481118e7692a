"""An agent sends with its token, and Retinue signs for it."""

from collections.abc import Callable
from typing import Any, Literal

from django.db.transaction import atomic
from pydantic import Field

from apps.constitutions import policy
from apps.constitutions.models import Constitution
from apps.constitutions.protocol.patterns import Blocked
from apps.constitutions.services.decisions import Asker
from apps.context.payloads import Exact
from apps.core.errors import Forbidden, Invalid, NotFound
from apps.core.payloads import Id
from apps.messaging import directory
from apps.messaging.directory import Side
from apps.messaging.models import Letter
from apps.messaging.protocol import deals, economic, envelopes, payloads, types
from apps.messaging.protocol.envelopes import BROADCAST
from apps.messaging.services import dealing, delivery, restraining
from apps.messaging.services.delivery import Delivered, Message
from apps.recording.redaction import Redactor
from apps.tenants.models import Party

WITHHELD = "[withheld by a constitution]"


class Draft(Exact):
    type: envelopes.Type
    recipient: envelopes.Address | None = Field(
        None, description="An address, an agent's id or `broadcast`. An escalation needs none."
    )
    payload: dict[str, Any] = {}
    message_id: envelopes.MessageId | None = Field(None, description="Repeat it in a retry.")
    mandate_id: Id | None = Field(None, description="Whose summary goes with an offer or answer.")
    transaction_id: Id | None = Field(None, description="Settled. Its receipt goes with `accept`.")
    # So that an envelope from the SDK can be sent as it is.
    vcp_message: Literal["2.0"] = "2.0"
    sender: envelopes.Address | None = None
    timestamp: envelopes.Timestamp | None = None


@atomic
def send(asker: Asker, draft: Draft) -> Delivered:
    actor, now = asker.actor, asker.now
    # Locked, so that a retry which overlaps the first attempt finds it.
    agent = directory.agents().select_for_update(no_key=True).filter(pk=actor.party_id).first()
    if agent is None:
        raise NotFound("agent")
    sender = Side.of(agent)
    if draft.sender not in (None, sender.address):
        raise Invalid(f"sender: This token sends as {sender.address}.", path=["sender"])
    if draft.timestamp:
        envelopes.require_fresh(draft.timestamp, now)
    if draft.message_id and (first := _sent_before(asker, agent, draft.message_id)):
        return first
    if asker.restraint.suspension and draft.type != "escalation":
        raise restraining.suspended()
    payload = _written(asker, draft)
    address, recipients = _recipients(agent, draft, payload)
    payload = _completed(asker, sender, recipients, draft, payload)
    envelope = delivery.compose(agent, draft.type, address, payload, now, draft.message_id or "")
    return delivery.deliver(Message(actor, sender, recipients, envelope, payload, now))


def _sent_before(asker: Asker, agent: Party, message_id: str) -> Delivered | None:
    letter = Letter.objects.filter(agent=agent, message_id=message_id, is_sent=True).first()
    if letter is None:
        return None
    envelope, fiduciary = delivery.envelope_of(letter, asker.now), None
    is_inspection = letter.type == "fiduciary_inspect" and not asker.restraint.suspension
    if envelope and is_inspection and (side := directory.find(agent, letter.recipient)):
        fiduciary = delivery.inspected(side, economic.FiduciaryInspect.read(envelope["payload"]))
    return Delivered(envelope, is_duplicate=True, fiduciary=fiduciary)


def screen_of(asker: Asker) -> Callable[[str], str]:
    """An agent's words lose their secrets, and pass the hard hooks, before they are stored."""
    redactor, screen = Redactor(), policy.screen_for(asker.subject, asker.now)
    return lambda text: screen.text(redactor.text(text)) if screen else redactor.text(text)


def _written(asker: Asker, draft: Draft) -> Exact:
    if draft.type == "context_share":
        # Nothing of the sender's is kept. The context is filled in when the message is read.
        names = Constitution.objects.filter(binds_organisation=True).order_by("pk")
        name = names.values_list("name", flat=True).first() or "none"
        reference = f"creed://{directory.host()}/{name}"
        return payloads.ContextShare(context=delivery.NO_CONTEXT, constitution_ref=reference)
    payload, screen = types.read(draft.type, draft.payload), screen_of(asker)
    acknowledged = payload.acknowledges if isinstance(payload, payloads.Escalation) else None

    def screen_or_withhold(text: str) -> str:
        """A call for help gets through, whatever it quotes."""
        # An id can look like a card's number.
        head = f"ACK:{acknowledged}" if text.startswith(f"ACK:{acknowledged}") else ""
        try:
            return head + screen(text.removeprefix(head))
        except Blocked:
            if draft.type != "escalation":
                raise
            return head + WITHHELD

    return types.read(draft.type, types.screened(types.plain(payload), screen_or_withhold))


def _recipients(agent: Party, draft: Draft, payload: Exact) -> tuple[str, list[Side]]:
    if isinstance(payload, payloads.Escalation) and not payload.acknowledges:
        return _above(agent, draft.recipient)
    if draft.recipient is None:
        raise Invalid("recipient: Name who gets the message.", path=["recipient"])
    if draft.recipient == BROADCAST:
        require_broadcastable(draft.type)
        peers = directory.reachable(agent).order_by("pk")
        if draft.type == "constraint_propagate":
            peers = peers.filter(pk__in=directory.obeying(directory.address_of(agent.id)))
        return BROADCAST, [Side.of(it) for it in peers]
    if side := directory.find(agent, draft.recipient):
        return side.address, [side]
    raise NotFound("recipient", "`GET /agent/peers` lists them. Only people add to that list.")


def require_broadcastable(kind: str) -> None:
    if kind not in types.BROADCAST_TYPES:
        raise Invalid(f"recipient: {kind} goes to one agent, not to all.", path=["recipient"])


def _above(agent: Party, named: str | None) -> tuple[str, list[Side]]:
    parent = directory.parent_of(agent)
    if named and (parent is None or directory.find(agent, named) != parent):
        raise Forbidden(
            "An escalation goes to the agent's parent, or to its person if it has none.",
            "Leave `recipient` out.",
            code="NOT_ITS_PARENT",
        )
    return (parent.address, [parent]) if parent else (directory.address_of(directory.PERSON), [])


def _completed(asker: Asker, sender: Side, to: list[Side], draft: Draft, payload: Exact) -> Exact:
    """What Retinue knows is not left to the sender's word."""
    agent_id, known = str(asker.actor.party_id), dict[str, Any]()
    if isinstance(payload, economic.FiduciaryInspect):
        known["requesting_agent"] = sender.address
    elif isinstance(payload, economic.TransactionPropose):
        dealing.require_within(asker.restraint, payload.action, payload.terms.plain())
        known["sender_fiduciary_summary"] = dealing.summary_of(agent_id, draft.mandate_id)
    elif isinstance(payload, economic.TransactionRespond):
        deal, state = dealing.locked(sender, to[0], payload.proposal_id)
        terms = payload.response_terms or economic.Terms.read(state["terms"])
        is_offer = deal.status == deals.OPEN and payload.response in ("accept", "counter")
        if is_offer and deal.buyer_id == agent_id:
            dealing.require_within(asker.restraint, state["action"], terms.plain())
        receipt = state.get("receipt")
        if draft.transaction_id and deal.buyer_id == agent_id:
            receipt = dealing.receipt_for(asker.actor, deal, state["terms"], draft.transaction_id)
        known = {
            "response_terms": terms,
            "counterparty_fiduciary_summary": dealing.summary_of(agent_id, draft.mandate_id),
            "receipt": receipt,
        }
    return payload.model_copy(update=known)
