"""The twin of `messages.append`, for messages that bring their own ids, numbers and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from apps.audit import services as audit
from apps.recording import storage
from apps.recording.formats.conversation import Turn
from apps.recording.models import BranchMessage, Session, Tombstone
from apps.recording.services import messages
from apps.recording.services.cleaning import Cleaner, Fingerprints
from apps.tenants.actors import Actor

# Search and compaction walk a session's numbers, so a file may not leave them far apart.
MAX_UNUSED_NUMBERS = 50_000


@dataclass(slots=True)
class Former:
    id: str  # The caller has found it unused.
    ordinal: int
    position: int
    created_at: datetime
    edited_at: datetime | None
    turn: Turn


def highest_number(session: Session) -> int:
    return session.message_count + MAX_UNUSED_NUMBERS


def reinstate(actor: Actor, session: Session, cleaner: Cleaner, given: Sequence[Former]) -> int:
    """Cleans, stores and audits them, with the session locked. Gives how many were stored.

    They may come in any order. From one whose number is in use on, they go to the end. One that
    was deleted here stays deleted.
    """
    cleaner.turns([it.turn for it in given])
    keyed, end = Fingerprints(actor, session.id), session.last_ordinal
    wanted = _without_deleted(session, keyed, given)
    if not wanted:
        return 0
    session.message_count += len(wanted)
    _number(session, wanted)
    storage.insert_numbered(session.id, [_row(it, keyed) for it in wanted])
    for it in wanted:
        if it.edited_at:
            session.messages.filter(pk=it.id).update(edited_at=it.edited_at)
    newest = max(it.created_at for it in wanted)
    session.last_message_at = max(newest, session.last_message_at or newest)
    session.revision += 1
    session.unindexed = True
    changed = ["message_count", "last_ordinal", "last_message_at", "revision", "unindexed"]
    session.save(update_fields=changed)
    if late := [it.id for it in wanted if it.ordinal <= end]:  # Readers have passed their place.
        messages.withdraw(session, list(session.messages.filter(pk__in=late).defer("content")))
    places = {"session_id": session.id, "topic_id": session.topic_id}
    audit.record(actor, "message.appended", session.id, details={"count": len(wanted)}, **places)  # type: ignore[arg-type]
    return len(wanted)


def _without_deleted(
    session: Session, keyed: Fingerprints, given: Sequence[Former]
) -> list[Former]:
    """A deleted message's number is never used again, so a higher one is another message."""
    marks = {
        it.id: (keyed.of(it.turn.role, it.turn.content), keyed.of_source(it.turn))
        for it in given
        if it.ordinal <= session.last_ordinal
    }
    if not marks:
        return list(given)
    texts, sources = zip(*marks.values(), strict=True)
    buried = Tombstone.objects.filter(session=session, fingerprint__in=texts)
    aside = BranchMessage.objects.filter(session=session, source_key__in=sources)
    gone = {*buried.values_list("fingerprint", flat=True)}
    gone |= {*aside.values_list("source_key", flat=True)}
    return [it for it in given if gone.isdisjoint(marks.get(it.id, ()))]


def _number(session: Session, wanted: list[Former]) -> None:
    wanted.sort(key=lambda it: it.ordinal)
    used = {name: _in_use(session, name, wanted) for name in ("ordinal", "position")}
    displaced: list[Former] = []
    for it in wanted:
        highest = max(it.ordinal, it.position)
        is_free = it.ordinal not in used["ordinal"] and it.position not in used["position"]
        if is_free and highest <= highest_number(session) and not displaced:
            used["ordinal"].add(it.ordinal)
            used["position"].add(it.position)
            session.last_ordinal = max(session.last_ordinal, highest)
        else:
            displaced.append(it)
    for it in displaced:
        it.ordinal = it.position = session.last_ordinal = session.last_ordinal + 1


def _in_use(session: Session, name: str, wanted: list[Former]) -> set[int]:
    low = [number for it in wanted if (number := getattr(it, name)) <= session.last_ordinal]
    return (
        set(session.messages.filter(**{f"{name}__in": low}).values_list(name, flat=True))
        if low
        else set()
    )


def _row(it: Former, keyed: Fingerprints) -> Sequence[object]:
    return (it.created_at, it.ordinal, it.position, it.id, *messages.columns(it.turn, keyed))
