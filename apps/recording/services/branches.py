"""The branches that are not a session's active one. Only their owner sees them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, cast

from django.db import transaction
from django.db.models import Min, QuerySet

from apps.audit import services as audit
from apps.core.errors import NotFound
from apps.recording.access import OpenSession, access_session
from apps.recording.formats.conversation import Turn
from apps.recording.formats.exports.chat import Branch
from apps.recording.models import BranchMessage, Message
from apps.recording.services import portions
from apps.recording.services.cleaning import Cleaner, Fingerprints
from apps.tenants.actors import Actor

BATCH = 20


class Stored(NamedTuple):
    id: str
    follows: str
    messages: list[BranchMessage]


def messages_of(session_id: str) -> QuerySet[BranchMessage]:
    return BranchMessage.objects.filter(session_id=session_id, deleted=False)


def ids_of(session_id: str) -> list[str]:
    """In the order in which they were stored."""
    firsts = messages_of(session_id).values("branch").annotate(first=Min("created_at"))
    return [row["branch"] for row in firsts.order_by("first", "branch")]


def read(session_id: str, ids: Sequence[str]) -> list[Stored]:
    rows = messages_of(session_id).filter(branch__in=ids).order_by("branch", "position")
    runs = {branch: list(run) for branch, run in groupby(rows, key=lambda row: row.branch)}
    return [Stored(it, runs[it][0].follows, runs[it]) for it in ids if it in runs]


def in_batches(session_id: str) -> Iterator[list[Stored]]:
    ids = ids_of(session_id)
    for start in range(0, len(ids), BATCH):
        yield read(session_id, ids[start : start + BATCH])


def as_turn(row: Message | BranchMessage) -> Turn:
    return Turn(**{name: getattr(row, name) for name in Turn.__slots__})


def store(actor: Actor, session: OpenSession, branches: Sequence[Branch]) -> None:
    """Cleans and stores them, with the session locked. Each turn has a source id of its own.

    A turn that is stored already keeps its text, and takes the place that it has here.
    """
    store_for_each(actor, [(session, branches)])


def store_for_each(actor: Actor, given: Sequence[tuple[OpenSession, Sequence[Branch]]]) -> None:
    rows = []
    turns = [turn for _, branches in given for branch in branches for turn in branch.turns]
    for session, branches in given:
        rows += _drafts(actor, session, branches)
        record(actor, session, "branch.stored", sum(len(it.turns) for it in branches))
    for portion in portions.slices(turns):
        BranchMessage.objects.bulk_create(
            rows[portion],
            batch_size=500,
            update_conflicts=True,
            unique_fields=["session", "source_key"],
            update_fields=["branch", "follows", "position"],
        )


def _drafts(actor: Actor, session: OpenSession, branches: Sequence[Branch]) -> list[BranchMessage]:
    cleaner, keyed = Cleaner(session), Fingerprints(actor, session.id)
    rows = []
    for follows, turns in branches:
        for portion in portions.slices(turns):
            cleaner.turns(turns[portion])
        branch = f"br_{keyed.of('branch', turns[0].source_id) % 2**64:016x}"
        rows += [
            BranchMessage(
                organisation_id=actor.organisation_id,
                session_id=session.id,
                branch=branch,
                follows=follows,
                position=position,
                source_key=cast(int, keyed.of_source(turn)),
                **{name: getattr(turn, name) for name in Turn.__slots__},
            )
            for position, turn in enumerate(turns, 1)
        ]
    return rows


@transaction.atomic
def delete(actor: Actor, session_id: str, branch_id: str) -> None:
    session = OpenSession.of(access_session(actor, session_id, lock=True))
    rows = messages_of(session.id).filter(branch=branch_id)
    count = rows.update(deleted=True, content="", metadata=None, provider_timestamp=None)
    if not count:
        raise NotFound("branch")
    record(actor, session, "branch.deleted", count)


def record(actor: Actor, session: OpenSession, action: str, count: int) -> None:
    details, topic_id = {"count": count}, session.topic_id
    audit.record(
        actor, action, session.id, session_id=session.id, topic_id=topic_id, details=details
    )
