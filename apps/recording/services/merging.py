"""Brings a session up to date with a later export of its chat, matching by source id.

What is stored wins over the file: an edited message keeps its text, in whichever branch it
ends up, and a deleted one stays away.
"""

from typing import Any, NamedTuple

from django.db.models import QuerySet

from apps.recording import alignment
from apps.recording.access import OpenSession
from apps.recording.formats.conversation import Turn
from apps.recording.formats.exports.chat import Branch, Chat
from apps.recording.models import BranchMessage, Message, Session, Tombstone
from apps.recording.services import branches, messages, portions
from apps.recording.services.cleaning import Fingerprints
from apps.recording.services.ingest import make_room
from apps.tenants.actors import Actor


class Merged(NamedTuple):
    added: int
    unchanged: int
    set_aside: int = 0  # Messages that are new to the other branches.
    is_whole: bool = True  # If not, merge again.
    is_outdated: bool = False


def merge(
    actor: Actor, row: Session, chat: Chat, *, imported_until: int, in_portions: bool
) -> Merged:
    """The session is locked. Ordinals above `imported_until` were not from an export."""
    return _Merge(actor, row, chat, imported_until).run(in_portions)


class _Merge:
    def __init__(self, actor: Actor, row: Session, chat: Chat, imported_until: int) -> None:
        self.actor, self.row, self.chat = actor, row, chat
        self.session = OpenSession.of(row)
        self.key = Fingerprints(actor, row.id).of_source
        self.active = [self.key(turn) for turn in chat.turns]
        self.others = {self.key(turn) for branch in chat.branches for turn in branch.turns}
        self.in_file = {*self.active, *self.others}
        self.imported = self.rows(Message).filter(ordinal__lte=imported_until)
        self.live = dict(self.concerned(Message).values_list("source_key", "position"))
        self.aside = dict(self.concerned(BranchMessage).values_list("source_key", "deleted"))
        buried = set(self.concerned(Tombstone).values_list("source_key", flat=True))
        self.known = {*self.live, *self.aside, *buried}
        self.gone = (buried - self.live.keys() - self.aside.keys()) | {
            key for key, is_deleted in self.aside.items() if is_deleted
        }

    def rows(self, table: Any) -> QuerySet[Any]:
        rows: QuerySet[Any] = table.objects.filter(session_id=self.row.id, source_key__isnull=False)
        return rows

    def concerned(self, table: Any) -> QuerySet[Any]:
        rows = self.rows(table)
        return rows.filter(source_key__in=self.in_file) if self.chat.is_stretch else rows

    def run(self, in_portions: bool) -> Merged:
        chat = self.chat
        stored = self.live.keys() | self.aside.keys()
        if not chat.is_stretch and self.in_file <= self.known and not stored <= self.in_file:
            unknown_to_file = self.imported.exclude(source_key__in=self.in_file)
            if self.aside.keys() - self.in_file or unknown_to_file.exists():
                return Merged(0, len(chat.turns), is_outdated=True)
        stay_out = self.gone | (self.aside.keys() if chat.is_stretch else set())
        pairs = {at: self.live[key] for at, key in enumerate(self.active) if key in self.live}
        places = alignment.places(pairs, len(self.active))
        arrivals = {at: before for at, before in places.items() if self.active[at] not in stay_out}
        set_aside = self.set_aside(self.leaving(pairs, arrivals))
        count = portions.first([chat.turns[at] for at in arrivals]) if in_portions else None
        taken = list(arrivals)[:count]
        if taken:
            self.add({at: arrivals[at] for at in taken})
        unchanged = len(chat.turns) - len(arrivals)
        return Merged(len(taken), unchanged, set_aside, is_whole=len(taken) == len(arrivals))

    def leaving(self, pairs: dict[int, int], arrivals: dict[int, int | None]) -> list[Message]:
        """The stored messages that the file no longer has in its active branch."""
        rows = self.rows(Message).filter(source_key__in=self.others & self.live.keys())
        if self.chat.is_stretch:
            prompts = [self.key(Turn("user", "", source_id=it)) for it in self.chat.rewound]
            starts = self.imported.filter(source_key__in=prompts).values_list("position", flat=True)
            fork = min(starts, default=None)
        else:  # An export without branches drops the turns that an edit replaced.
            fork = max(pairs.values(), default=0) + 1 if None in arrivals.values() else None
        if fork is not None:
            rows |= self.imported.filter(position__gte=fork)
        active = set(self.active)
        return [row for row in rows.order_by("position") if row.source_key not in active]

    def set_aside(self, leaving: list[Message]) -> int:
        moved = {row.source_key: branches.as_turn(row) for row in leaving}
        count = len((self.others - self.known) | moved.keys())
        if not count:
            return 0
        wanted = [
            Branch(follows, [moved.get(self.key(it), it) for it in turns if self.is_kept(it)])
            for follows, turns in self.chat.branches
        ]
        if dropped := [row for row in leaving if row.source_key not in self.others]:
            earlier = self.rows(Message).filter(position__lt=dropped[0].position)
            follows = earlier.order_by("position").values_list("source_id", flat=True).last()
            wanted.append(Branch(follows or "", [moved[row.source_key] for row in dropped]))
        branches.store(self.actor, self.session, [it for it in wanted if it.turns])
        if leaving:
            self.withdraw(leaving)
        return count

    def is_kept(self, turn: Turn) -> bool:
        return self.key(turn) not in self.gone

    def withdraw(self, leaving: list[Message]) -> None:
        session = self.session
        Message.objects.filter(pk__in=[row.pk for row in leaving]).delete()
        messages.revise(session.id, removed=len(leaving))
        messages.withdraw(self.row, leaving)
        branches.record(self.actor, session, "branch.switched", len(leaving))

    def add(self, arrivals: dict[int, int | None]) -> None:
        keys = {self.active[at] for at in arrivals} & self.aside.keys()
        returning = self.rows(BranchMessage).filter(source_key__in=keys)
        kept = {row.source_key: branches.as_turn(row) for row in returning}
        returning.delete()
        turns = [kept.get(self.active[at], self.chat.turns[at]) for at in arrivals]
        end = self.session.last_ordinal + 1
        positions = make_room(self.session, [before or end for before in arrivals.values()])
        messages.append(self.actor, self.session, turns, positions=positions)
