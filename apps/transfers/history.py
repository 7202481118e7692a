"""What an archive holds that is not content: read from here, and kept sealed when it returns."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.audit import services as audit
from apps.audit.models import Event
from apps.consent.models import Consent, Receipt
from apps.constitutions.models import Constitution, Version
from apps.core import jsontext, keys
from apps.core.paging import batches
from apps.mandates import models as mandates
from apps.mandates.protocol import money
from apps.tenants.actors import Actor
from apps.tenants.models import Party, organisation_key
from apps.tokens.models import Token
from apps.transfers.models import PastRecord

Record = dict[str, Any]


class Source(NamedTuple):
    label: str
    rows: Callable[[str], QuerySet[Any]]  # Of one person.
    shape: Callable[[Any], Record]


def columns(names: str, **others: Callable[[Any], object]) -> Callable[[Any], Record]:
    """Only what is named leaves, so that a new column is not exported unseen."""
    return lambda row: {
        **{name: getattr(row, name) for name in ("id", "created_at", *names.split())},
        **{name: read(row) for name, read in others.items()},
    }


def _json(column: str) -> Callable[[Any], object]:
    return lambda row: orjson.Fragment(getattr(row, column) or "null")


def _money(column: str) -> Callable[[Any], object]:
    return lambda row: money.text(getattr(row, column), row.currency)


KINDS = {
    "agents": Source(
        "Agent",
        lambda person: Party.objects.filter(person=person),
        columns("name removed_at", manifest=lambda it: jsontext.from_database(it.manifest)),
    ),
    "tokens": Source(
        "Token",
        lambda person: Token.objects.filter(member=person).select_related("binding"),
        columns(
            "name kind scopes status party_id expires_at revoked_at last_used_at",
            session_id=lambda it: it.binding.session_id if hasattr(it, "binding") else None,
        ),
    ),
    "consents": Source(
        "Consent",
        lambda person: Consent.objects.filter(person=person).select_related("party"),
        columns(
            "purpose fields status party_id kind profile_id expires_at withdrawn_at",
            name=lambda it: it.party.name,
        ),
    ),
    "consent_receipts": Source(
        "Consent receipt",
        lambda person: Receipt.objects.filter(consent__person=person),
        columns("consent_id change", receipt=_json("text")),
    ),
    "mandates": Source(
        "Mandate",
        lambda person: mandates.Mandate.objects.filter(person=person),
        columns("agent_id parent_id is_organisations granted_by currency version revoked_at"),
    ),
    "mandate_versions": Source(
        "Mandate version",
        lambda person: mandates.Version.objects.filter(mandate__person=person),
        columns("mandate_id number by", terms=_json("terms"), document=_json("document")),
    ),
    "transactions": Source(
        "Transaction",
        lambda person: mandates.Transaction.objects.filter(mandate__person=person),
        columns(
            "mandate_id action vendor category currency payment_reference",
            status=lambda it: it.status_at(timezone.now()),
            **{name: _money(name) for name in ("amount", "settled", "refunded")},
        ),
    ),
    "ledger_entries": Source(
        "Ledger line",
        lambda person: mandates.Entry.objects.filter(transaction__mandate__person=person),
        columns("transaction_id number kind", answer=_json("answer")),
    ),
    "disputes": Source(
        "Dispute",
        lambda person: mandates.Dispute.objects.filter(transaction__mandate__person=person),
        columns("transaction_id reason outcome note resolved_at"),
    ),
    "constitutions": Source(
        "Constitution",
        lambda person: Constitution.objects.filter(owner=person),
        columns("name draft"),
    ),
    "constitution_versions": Source(
        "Constitution version",
        lambda person: Version.objects.filter(constitution__owner=person),
        columns("constitution_id number source revoked_at"),
    ),
    "events": Source(
        "Event",
        lambda person: Event.objects.filter(person_id=person),
        columns("action actor subject_id session_id topic_id details"),
    ),
}


def live(actor: Actor, kind: str) -> Iterator[list[Record]]:
    source = KINDS[kind]
    return ([*map(source.shape, batch)] for batch in batches(source.rows(actor.person_id)))


def imported(actor: Actor) -> QuerySet[PastRecord]:
    return PastRecord.objects.filter(owner_id=actor.person_id)


def known_ids(actor: Actor, kind: str, ids: Collection[str]) -> set[str]:
    """Those that are the person's here, live or as history."""
    here = KINDS[kind].rows(actor.person_id).filter(pk__in=ids).values_list("pk", flat=True)
    past = imported(actor).filter(kind=kind, former_id__in=ids)
    return {*here, *past.values_list("former_id", flat=True)}


def key_of(actor: Actor) -> bytes:
    return keys.derive(organisation_key(actor.organisation_id), f"history {actor.person_id}")


def seal(key: bytes, record: Record) -> bytes:
    return keys.encrypt(key, jsontext.dumps(record))


def opened(actor: Actor, rows: list[PastRecord]) -> list[Record]:
    key = key_of(actor)
    return [
        {
            "id": row.former_id,
            "kind": row.kind,
            "session_id": row.session_id,
            "created_at": row.created_at,
            "record": orjson.loads(keys.decrypt(key, row.sealed)),
        }
        for row in rows
    ]


@transaction.atomic
def forget(actor: Actor) -> int:
    count, _ = imported(actor).delete()
    audit.record(actor, "history.deleted", details={"count": count})
    return count
