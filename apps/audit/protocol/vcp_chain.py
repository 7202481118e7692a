"""The hash chain of VCP's core audit profile, which describes bundle verifications."""

import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

ACTION = "bundle.verified"
DESCRIBED = (
    "verification_result",
    "checks_passed",
    "failed_step",
    "duration_ms",
    "bundle_id_hash",
    "content_hash",
    "issuer_hash",
    "bundle_version",
    "manifest_signature",
)


def identifier(text: str) -> str:
    return f"sha256:{sha256(text.encode()).hexdigest()[:32]}"


def entry_hash(fields: Mapping[str, Any]) -> str:
    hashed = {name: sorted(it) if isinstance(it, list) else it for name, it in fields.items()}
    hashed["previous_hash"] = fields["previous_hash"] or ""
    text = json.dumps(hashed, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode()).hexdigest()


def chain(events: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """Of opened entries, in the log's order."""
    previous = None
    for position, event in enumerate(events, 1):
        fields = {
            # The profile's hashes have no salt. This one would let a reader test for a member.
            "session_id_hash": identifier(event["salts"]["outline"] + event["actor_member_id"]),
            "request_id_hash": identifier(event["id"]),
            **{name: event["details"].get(name) for name in DESCRIBED},
            "audit_level": "full",
            "previous_hash": previous,
            "chain_position": position,
            "created_at": f"{event['created_at']:%Y-%m-%dT%H:%M:%S.%f}Z",
        }
        previous = entry_hash(fields)
        yield {**fields, "entry_hash": previous}
