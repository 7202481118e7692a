from collections.abc import Sequence
from typing import Any

from apps.audit.models import Event
from apps.audit.registry import Kind, Sees, declare
from apps.consent.disclosure import audit_name
from apps.consent.models import Consent
from apps.consent.protocol import fields
from apps.context.protocol import flags


def words_of(events: Sequence[Event]) -> dict[str, dict[str, Any]]:
    """Purposes and the names of notes, which events do not hold."""
    consents = Consent.objects.in_bulk({event.subject_id for event in events})
    return {
        event.id: {"purpose": consent.purpose, "read": _in_a_sentence(labels_read(event, consent))}
        for event in events
        if (consent := consents.get(event.subject_id))
    }


def _in_a_sentence(labels: list[str]) -> list[str]:
    """Flags are named together: "read your mobility limited" would sound like a finding."""
    of_flags = {fields.label(it) for it in flags.FLAGS}
    named = [it[0].lower() + it[1:] for it in labels if it not in of_flags]
    return named + ["constraint flags"] * (len(named) < len(labels)) or ["context"]


def labels_read(event: Event, consent: Consent) -> list[str]:
    known = {audit_name(event.organisation_id, it): it for it in consent.fields}
    counted = [f"{fields.label(it)} (counts)" for it in event.details.get("counted", ())]
    return counted + [
        "A note"
        if it.startswith(fields.NOTE) and it not in known
        else fields.label(known.get(it, it))
        for it in event.details.get("fields", ())
    ]


declare(
    Kind.SHARING,
    {
        "consent.given": "{who} gave {party} consent[ for “{purpose}”]",
        "consent.changed": "{who} changed what {party} gets[ for “{purpose}”]",
        "consent.withdrawn": "{who} withdrew consent from {party}[ for “{purpose}”]",
        "context.disclosed": "{who} read your {read}[, for “{purpose}”]",
    },
    admins=Sees.NOTHING,
    lookup=words_of,
)
declare(
    Kind.SHARING,
    {
        "consent.requested": "{who} asked for consent",
        "consent.declined": "{who} declined a request of {party}",
        "context.proposed": "{who} proposed a change to your profile",
    },
)
declare(
    Kind.ACCESS,
    {
        "seat.added": "{who} let a login read for {party}",
        "seat.changed": "{who} changed whether a login may invite clients for {party}",
        "seat.removed": "{who} stopped a login from reading for {party}",
    },
    admins=Sees.DETAILS,
)
