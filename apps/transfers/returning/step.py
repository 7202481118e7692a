"""What the readers of the sections share within one step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel

from apps.core.errors import Refusal
from apps.core.payloads import validate
from apps.recording.access import OpenSession
from apps.recording.models import Session
from apps.recording.services.cleaning import Cleaner
from apps.transfers.importing import jobs
from apps.transfers.importing.saving import REDACTED
from apps.transfers.importing.work import Work
from apps.transfers.models import Entry, Outcome
from apps.transfers.returning.claims import Claims
from apps.transfers.returning.rows import OfSession

Model = TypeVar("Model", bound=BaseModel)
Part = TypeVar("Part", bound=OfSession)


class Step:
    """It runs within the step's transaction."""

    def __init__(self, work: Work, section: str, given: dict[int, Any]) -> None:
        self.work, self.actor, self.section, self.given = work, work.actor, section, given
        self.claims = Claims(work.actor)
        self.is_pcp = work.file.kind == "pcp"
        self.entries: dict[str, Entry] = {}
        self._cleaners: dict[object, Cleaner] = {}

    @contextmanager
    def alone(self, name: object) -> Iterator[None]:
        """Whatever is wrong with one row costs only that row."""
        try:
            yield
        except Refusal as refusal:
            self.fail(name, jobs.explained(refusal))

    def fail(self, name: object, reason: str) -> None:
        place = f"{self.work.file.name}, {self.section}, {name}"
        self.work.report(Outcome.FAILED, place=place, reason=reason)

    def valid(self, model: type[Model]) -> Iterator[tuple[Model, Any]]:
        """Each with the JSON that it was read from."""
        for number, value in self.given.items():
            try:
                yield validate(model, value), value
            except Refusal as refusal:
                self.fail(f"row {number}", refusal.message)

    def rows(self, model: type[Model]) -> dict[str, Model]:
        return {row.id: row for row, _ in self.valid(model)}  # type: ignore[attr-defined]

    def by_session(self, rows: Iterable[Part]) -> list[tuple[Session, list[Part]]]:
        """The sessions are locked. Each row's `session_id` stays as the file gives it."""
        groups = defaultdict(list)
        for row in rows:
            groups[row.session_id].append(row)
        sessions = self.sessions(groups)
        for name in groups.keys() - sessions.keys():
            self.fail(f"{len(groups[name]):,} of {name}", "That session was not imported.")
        return [(session, groups[name]) for name, session in sessions.items()]

    def sessions(self, ids: Iterable[str]) -> dict[str, Session]:
        """Those that this import has listed in its report."""
        own = self.claims.own(Session, ids)
        entries = Entry.objects.filter(session__in=own.values())  # The job's index is the wider.
        self.entries = {str(it.session_id): it for it in entries if it.job_id == self.work.job.id}
        return {name: session for name, session in own.items() if session.id in self.entries}

    def is_new(self, session: Session) -> bool:
        return self.entries[session.id].outcome == Outcome.ADDED

    def count(
        self, session: Session, *, added: int = 0, unchanged: int = 0, others: int = 0
    ) -> None:
        entry = self.entries[session.id]
        if (added or others) and entry.outcome == Outcome.UNCHANGED:
            entry.outcome = Outcome.UPDATED
            self.work.counts.update(updated=1, unchanged=-1)
        entry.added += added
        entry.unchanged += unchanged
        entry.save(update_fields=["outcome", "added", "unchanged"])
        self.work.count_messages(added, unchanged)

    def note(self, noun: str, count: int) -> None:
        """For the report's line on what came besides messages."""
        totals = self.work.state.setdefault("also", {})
        totals[noun] = totals.get(noun, 0) + count

    def cleaner(self, session: Session) -> Cleaner:
        key = (session.topic_id, session.started_by_id, session.mode)
        if key not in self._cleaners:
            self._cleaners[key] = Cleaner(OpenSession.of(session))
        return self._cleaners[key]

    def close(self) -> None:
        if any(cleaner.warnings for cleaner in self._cleaners.values()):
            self.work.warn(REDACTED)
