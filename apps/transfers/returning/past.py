"""Consents, mandates, tokens and events: they come back as history, and grant nothing."""

from typing import Any

from apps.core.errors import Invalid
from apps.recording.models import Session
from apps.transfers import history
from apps.transfers.models import PastRecord
from apps.transfers.returning.rows import PastRow
from apps.transfers.returning.step import Step

SECRETS = ("tokenHash", "token_hash", "salt", "tokenPrefix", "token_prefix")


def read_as(kind: str, step: Step) -> None:
    _store(step, [(kind, row, value) for row, value in step.valid(PastRow)])


def read_earlier_history(step: Step) -> None:
    """What an earlier import had brought to the instance that wrote this archive."""
    found = []
    for row, value in step.valid(PastRow):
        with step.alone(row.id):
            kind, record = value.get("kind"), value.get("record")
            if kind not in list(history.KINDS) or not isinstance(record, dict):
                raise Invalid("It is no kind of history that this release knows.")
            found.append((kind, row, record))
    _store(step, found)


def _store(step: Step, found: list[tuple[str, PastRow, dict[str, Any]]]) -> None:
    sessions = step.claims.own(Session, {row.session_id for _, row, _ in found} - {""})
    held = set()
    for kind in {kind for kind, _, _ in found}:
        ids = [row.id for _, row, _ in found]
        held |= {(kind, it) for it in history.known_ids(step.actor, kind, ids)}
    key = history.key_of(step.actor)
    new = {
        (kind, row.id): PastRecord(
            organisation_id=step.actor.organisation_id,
            owner=step.work.owner,
            session=sessions.get(row.session_id),
            kind=kind,
            former_id=row.id,
            sealed=history.seal(key, {k: it for k, it in record.items() if k not in SECRETS}),
            created_at=row.created_at,
        )
        for kind, row, record in found
        if (kind, row.id) not in held
    }
    PastRecord.objects.bulk_create(new.values())
    step.note("history record", len(new))
    step.work.counts["others"] += len(found)
