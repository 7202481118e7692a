import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from apps.audit.protocol.entries import SALT_BYTES
from apps.core import jsontext
from apps.core.ids import new_id
from apps.core.sql import Database
from apps.tenants.actors import Actor
from apps.tenants.scope import require_in_scope

INTO = """
    INSERT INTO audit_event (id, organisation_id, action, actor, actor_member_id, actor_token_id,
        party_id, person_id, subject_id, session_id, topic_id, details, salt, created_at)"""
INSERT = f"{INTO} SELECT %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s"
ENQUEUE = "INSERT INTO audit_pending (event_id, organisation_id)"
RETURNING = "RETURNING id, organisation_id"
RECORD = f"WITH event AS ({INSERT} {RETURNING}) {ENQUEUE} SELECT * FROM event"
RECORD_CHANGE = f"""event AS ({INSERT} FROM changed {RETURNING}),
    pending AS ({ENQUEUE} SELECT * FROM event) SELECT * FROM changed"""
RECORD_EACH = f"""WITH event AS ({INTO}
        SELECT it->>0, %s, %s, %s, %s, %s, %s, it->>1, it->>2, '', '', it->3,
            decode(it->>4, 'hex'), %s
        FROM jsonb_array_elements(%s) it {RETURNING}) {ENQUEUE} SELECT * FROM event"""


class Change(NamedTuple):
    """PostgreSQL `WITH` clauses, of which one, `changed`, has a row if the change took place."""

    clauses: str
    parameters: Sequence[Any]


def record(
    actor: Actor,
    action: str,
    subject_id: str = "",
    *,
    person_id: str | None = None,
    session_id: str | None = None,
    topic_id: str | None = None,
    details: dict[str, Any] | None = None,
    change: Change | None = None,
    database: Database | None = None,
) -> list[tuple[Any, ...]]:
    """Insert an event in the caller's transaction.

    `details` are ids, field names and counts: never text that someone wrote, or a secret.
    Given a `change`, one statement makes it and records it, and its `changed` rows are returned.
    """
    require_in_scope(actor.organisation_id)
    database = database or Database()
    event = (
        new_id("evt"),
        actor.organisation_id,
        action,
        actor.label,
        actor.member_id or "",
        actor.token_id or "",
        actor.party_id or _party_concerned(actor, subject_id, details),
        person_id or actor.member_id or "",
        subject_id,
        session_id or "",
        topic_id or "",
        jsontext.dumps(details or {}).decode(),
        secrets.token_bytes(SALT_BYTES),
        timezone.now(),
    )
    if change:
        statement = f"WITH {change.clauses}, {RECORD_CHANGE}"
        return database.fetch(statement, (*change.parameters, *event))
    if not database.connection.in_atomic_block:
        raise RuntimeError("An event must be recorded in the transaction of its change.")
    if database.postgresql:
        return database.fetch(RECORD, event)
    database.fetch(INSERT, event)
    return database.fetch(f"{ENQUEUE} VALUES (%s, %s)", event[:2])


def record_each(
    actor: Actor, action: str, about: Sequence[tuple[str, str, dict[str, Any]]]
) -> None:
    """What a party did to many people at once: `(person_id, subject_id, details)` for each."""
    require_in_scope(actor.organisation_id)
    database = Database()
    if not database.postgresql:
        for person_id, subject_id, details in about:
            record(actor, action, subject_id, person_id=person_id, details=details)
        return
    doer = (actor.label, actor.member_id or "", actor.token_id or "", actor.party_id)
    events = [(new_id("evt"), *it, secrets.token_bytes(SALT_BYTES).hex()) for it in about]
    shared = (actor.organisation_id, action, *doer, timezone.now())
    database.fetch(RECORD_EACH, (*shared, jsontext.dumps(events).decode()))


def _party_concerned(actor: Actor, subject_id: str, details: dict[str, Any] | None) -> str:
    if actor.label.startswith("ai:"):  # Or the party would be taken for the one who acted.
        return ""
    return subject_id if subject_id.startswith("pty_") else (details or {}).get("party_id") or ""
