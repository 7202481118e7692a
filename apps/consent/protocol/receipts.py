"""A consent receipt, in the four parts of ISO/IEC TS 27560: header, processing, parties, event."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from apps.consent.protocol import fields
from apps.context.protocol.flags import BY_CONSENT, FLAGS
from apps.core.text import timestamp

SCHEMA_VERSION = "retinue.consent-receipt/1"

Change = Literal["given", "changed", "withdrawn"]


@dataclass(frozen=True, kw_only=True)
class Record:
    """A consent as it stands after a change."""

    id: str
    person_id: str
    profile_id: str | None
    purpose: str
    fields: Sequence[str]
    reader_ids: Sequence[str]
    expires_at: datetime
    party_id: str
    party_name: str
    party_kind: str
    organisation_id: str
    organisation_name: str
    site: str


def receipt(
    record: Record, *, id: str, follows: str | None, change: Change, method: str, now: datetime
) -> dict[str, Any]:
    """It names fields and holds none of their values."""
    is_valid = change != "withdrawn"
    connected = [it for it in (*fields.PUBLIC, *FLAGS) if fields.comes_with_connection(it)]
    seconds = max(0, int((record.expires_at - now).total_seconds())) if is_valid else 0
    return {
        "receipt_id": id,
        "schema_version": SCHEMA_VERSION,
        "record_id": record.id,
        "previous_receipt_id": follows,
        "pii_principal_id": record.person_id,
        "processing": {
            "privacy_notice": f"{record.site}/sharing",
            "language": "en",
            "purposes": [record.purpose],
            "lawful_basis": "consent",
            "profile_id": record.profile_id,
            "pii_information": [
                {"pii_type": it, "sensitive": it == BY_CONSENT or it in fields.STATE}
                for it in record.fields
            ],
            "pii_on_connection": connected if record.profile_id else [],
            "retention_period": {"until": timestamp(record.expires_at if is_valid else now)},
            "storage_locations": [record.site or "this instance"],
            "recipient_third_parties": [record.party_id],
            "readers": list(record.reader_ids),
            "collection_method": method,
            "withdrawal_method": f"{record.site}/sharing, or DELETE /api/v1/consents/{record.id}",
        },
        "parties": [
            {
                "party_id": record.organisation_id,
                "party_name": record.organisation_name,
                "party_type": "controller",
            },
            {
                "party_id": record.party_id,
                "party_name": record.party_name,
                "party_type": "recipient",
                "party_kind": record.party_kind,
            },
        ],
        "event": {
            "event_time": timestamp(now),
            "validity_duration": f"PT{seconds}S",
            "entity_id": record.person_id,
            "event_type": "explicit",
            "event_state": change,
        },
    }
