"""The log as one reader may have it: entries, proofs and exports."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from apps.audit import log as logs
from apps.audit import storage
from apps.audit.models import NOT_AN_APPEND, Event, Leaf, Log
from apps.audit.protocol import exports, vcp_chain
from apps.audit.protocol.entries import OBJECTS, OUTLINE, Body, Entry
from apps.audit.protocol.notes import encoded
from apps.audit.readers import Reader
from apps.core.errors import Conflict, Invalid, NotFound
from apps.core.paging import batches

BATCH_SIZE = 500


def entry_of(stored: storage.Stored, reader: Reader) -> Entry:
    """An event is checked even where it is withheld, or a change could hide behind that."""
    entry: Entry = {"index": stored.position}
    if stored.body:
        try:
            body = Body(stored.body)
            if is_sound := body.commitment == stored.commitment and stored.erased_by is None:
                entry |= body.opened(reader.parts(body))
        except (AttributeError, TypeError, ValueError):  # SQLite's columns take any type.
            is_sound = False
    elif is_sound := stored.erased_by is not None:
        entry["erased_by"] = stored.erased_by
    if not is_sound:
        entry["damaged"] = True
    entry["commitment"] = stored.commitment.hex()
    return entry


def entry_at(organisation_id: str, position: int, reader: Reader) -> Entry:
    found = storage.leaves(organisation_id, position, position + 1)
    return entry_of(found[0], reader) if found else {}


def opened(events: Sequence[Event], reader: Reader) -> list[Entry]:
    """What the reader may see of each. The `index` is `None` until it is sealed."""
    leaves = Leaf.objects.filter(event_id__in=[event.id for event in events] or [""])
    positions = dict(leaves.values_list("event_id", "position"))
    bodies = [_body(event) for event in events]
    return [
        {"index": positions.get(body.outline["id"]), **body.opened(reader.parts(body))}
        for body in bodies
    ]


def _body(event: Event) -> Body:
    fields = (getattr(event, name) for name in (*OUTLINE, *OBJECTS))
    return Body([*fields, orjson.dumps(event.details).decode(), bytes(event.salt)])


def access_event(reader: Reader, event_id: str) -> Event:
    if event := reader.events().filter(pk=event_id).first():
        return event
    raise NotFound("event")


def proof_of(event: Event, reader: Reader) -> dict[str, Any]:
    position = Leaf.objects.filter(event_id=event.id).values_list("position", flat=True).first()
    if position is None:
        message = "The event is not sealed yet."
        raise Conflict(message, "Ask again in a few seconds.", code="NOT_SEALED", retry_after=2)
    log = logs.head()  # Read after the leaf, so that it covers it.
    hashes = [encoded(it) for it in logs.inclusion_proof(position, log.size)]
    offline = "\n".join(["c2sp.org/tlog-proof@v1", f"index {position}", *hashes, "", ""])
    return {
        # A proof is made to be handed to someone else.
        "entry": entry_at(log.organisation_id, position, reader._replace(sees_private=False)),
        "hashes": hashes,
        "checkpoint": log.checkpoint,
        "tlog_proof": offline + log.checkpoint,
    }


def consistency(old_size: int, size: int | None) -> dict[str, Any]:
    log = logs.head()
    size = log.size if size is None else size
    if not old_size <= size <= log.size:
        raise Invalid(
            f"The log has {log.size} entries, so there is no proof from {old_size} to {size}.",
            "If you hold a larger checkpoint of this log, it was cut short: keep that as evidence.",
        )
    hashes = [encoded(it) for it in logs.consistency_proof(old_size, size)]
    return {"old_size": old_size, "size": size, "hashes": hashes, "checkpoint": log.checkpoint}


def export(reader: Reader) -> Iterator[bytes]:
    log, writer, start, needed = logs.head(), exports.Writer(), 0, 0
    while start < log.size:
        end = min(start + BATCH_SIZE, log.size)
        batch = storage.leaves(log.organisation_id, start, end)
        yield writer.lines(entry_of(stored, reader) for stored in batch)
        start, needed = end, max(needed, *(it.erased_by or 0 for it in batch), 0)
        if start == log.size <= needed:  # An erasure overtook us, and its record must be in.
            log = Log.objects.get()
    yield writer.last_line(log.signer(), log.size, log.checkpoint)


def export_vcp_chain(reader: Reader) -> Iterator[bytes]:
    """The chain is made from the sealed events that the reader may see, in the log's order."""
    organisation_id = logs.head().organisation_id
    events = reader.events().filter(NOT_AN_APPEND, action=vcp_chain.ACTION)
    sealed = (it["index"] for batch in batches(events) for it in opened(batch, reader))
    found = (entry_at(organisation_id, it, reader) for it in sorted(set(sealed) - {None}))
    return map(exports.line, vcp_chain.chain(it for it in found if "details" in it))
