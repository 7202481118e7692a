"""The hand-written SQL of the books. An authorisation is three statements: lock, add up, write."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.utils import timezone

from apps.audit import services as audit
from apps.constitutions import restraints
from apps.constitutions.protocol.restraints import Restraint
from apps.core.sql import Database
from apps.mandates.models import Entry, Transaction
from apps.mandates.protocol import windows
from apps.mandates.protocol.clauses import Counterparty
from apps.tenants.actors import Actor
from apps.tenants.scope import scoped_organisation

_FIND = """
    SELECT root.revision, signer.id, policy.requires_descent, policy.separates_approver,
        vendor.standing, vendor.trust, vendor.has_passport, vendor.attestations, vendor.categories
    FROM mandates_mandate mandate
    JOIN mandates_mandate root ON root.id = mandate.root_id
    LEFT JOIN constitutions_signingkey signer ON signer.organisation_id = mandate.organisation_id
        AND signer.role = 'issuer' AND signer.state = 'active'
    LEFT JOIN mandates_policy policy ON policy.organisation_id = mandate.organisation_id
    LEFT JOIN mandates_counterparty vendor ON vendor.organisation_id = mandate.organisation_id
        AND vendor.folded = %s
    WHERE mandate.id = %s AND mandate.organisation_id = %s"""
# The outer query reads the clock after the inner has waited for the lock.
_LOCK = f"SELECT *, clock_timestamp() FROM ({_FIND} FOR NO KEY UPDATE OF root) locked"

_STANDING = """
    SELECT agent.removed_at, restraint.suspension, restraint.constraints FROM tenants_party agent
    LEFT JOIN constitutions_agentrestraint restraint ON restraint.party_id = agent.id
    WHERE agent.id = %s AND agent.organisation_id = %s"""

# Both take a JSON list of [mandate, number, number], so each is one statement at any depth.
_SUM = """
    SELECT (SELECT CAST(sum(amount) AS bigint) FROM mandates_tally
        WHERE mandate_id = {0} AND slot >= {1} AND slot < {2} AND organisation_id = %s)
    FROM {3}"""
_ADD = """
    INSERT INTO mandates_tally (organisation_id, mandate_id, slot, amount)
    SELECT %s, {0}, {1}, {2} FROM {3} WHERE true
    ON CONFLICT (mandate_id, slot) DO UPDATE SET amount = mandates_tally.amount + excluded.amount"""
_TRIPLES = {
    True: ("it->>0", "(it->>1)::bigint", "(it->>2)::bigint", "jsonb_array_elements(%s::jsonb) it"),
    False: (*(f"json_extract(value, '$[{n}]')" for n in range(3)), "json_each(%s)"),
}
_CHANGING = [
    "status",
    "expires_at",
    "due_at",
    "approved_at",
    "settled",
    "refunded",
    "payment_reference",
    "flags",
    "entry_count",
]
_UPDATE = f"""
    UPDATE mandates_transaction SET {", ".join(f"{it} = %s" for it in _CHANGING)}
    WHERE id = %s AND organisation_id = %s"""

Stretch = tuple[str, int, datetime]  # A mandate, a book, and the moment from which to add up.


class Locked(NamedTuple):
    revision: str
    key_id: str
    requires_descent: bool
    separates_approver: bool
    counterparty: Counterparty
    now: datetime


def lock(database: Database, mandate_id: str, vendor: str = "") -> Locked | None:
    """Takes the lock of the mandate's whole tree. On SQLite, the transaction has it already."""
    if not database.connection.in_atomic_block:
        raise RuntimeError("The books are locked only within a transaction.")
    statement = _LOCK if database.postgresql else f"SELECT *, NULL FROM ({_FIND})"
    for row in database.fetch(statement, (vendor, mandate_id, scoped_organisation())):
        revision, key_id, descent, separate, standing, trust, passport, *lists, time = row
        other = Counterparty()
        if standing:
            lists = [it.splitlines() for it in lists]
            other = Counterparty(standing, Decimal(str(trust)), bool(passport), *lists)
        return Locked(revision, key_id, bool(descent), bool(separate), other, clock(time))
    return None


def standing(database: Database, agent_id: str) -> tuple[bool, Restraint]:
    """Whether the agent was removed, and what holds it back."""
    ((removed_at, *held),) = database.fetch(_STANDING, (agent_id, scoped_organisation()))
    return removed_at is not None, restraints.of(*held)


def clock(database_time: datetime | None = None) -> datetime:
    """To the millisecond, as the books are. SQLite's clock is this host's."""
    now = (database_time or timezone.now()).astimezone(UTC)
    return now.replace(microsecond=now.microsecond // 1000 * 1000)


def sums(database: Database, stretches: Sequence[Stretch]) -> list[int]:
    spans = [list(windows.spans(book, since)) for _, book, since in stretches]
    triples = [(it[0], *span) for it, own in zip(stretches, spans, strict=True) for span in own]
    statement = _statement(_SUM, database.postgresql)
    found = iter(database.fetch(statement, (scoped_organisation(), orjson.dumps(triples).decode())))
    return [sum(next(found)[0] or 0 for _ in own) for own in spans]


def write(
    database: Database,
    transaction: Transaction,
    entry: Entry,
    tallies: Mapping[tuple[str, int], int],
    actor: Actor,
    action: str,
    **event: Any,
) -> None:
    """The transaction's state, its entry, the sums and the audit event."""
    organisation_id = transaction.organisation_id
    if entry.number == 1:
        statements = [_insert(transaction)]
    else:
        values = [getattr(transaction, it) for it in _CHANGING]
        statements = [(_UPDATE, [*values, transaction.id, organisation_id])]
    statements.append(_insert(entry))
    if triples := [(*key, amount) for key, amount in tallies.items() if amount]:
        values = [organisation_id, orjson.dumps(triples).decode()]
        statements.append((_statement(_ADD, database.postgresql), values))
    if database.postgresql:
        clauses = "".join(f"part{n} AS ({it}), " for n, (it, _) in enumerate(statements))
        values = [value for _, own in statements for value in own]
        event["change"] = audit.Change(f"{clauses}changed AS (SELECT 1)", values)
    else:
        for statement, values in statements:
            database.fetch(statement, values)
    audit.record(actor, action, transaction.id, database=database, **event)


@cache
def _statement(template: str, postgresql: bool) -> str:
    return template.format(*_TRIPLES[postgresql])


def _insert(row: Transaction | Entry) -> tuple[str, list[Any]]:
    statement, columns = _insertion(type(row))
    return statement, [row.__dict__[it] for it in columns]


@cache
def _insertion(model: Any) -> tuple[str, list[str]]:
    columns = [it.attname for it in model._meta.concrete_fields]
    names, marks = ", ".join(f'"{it}"' for it in columns), ", ".join(["%s"] * len(columns))
    return f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks})", columns
