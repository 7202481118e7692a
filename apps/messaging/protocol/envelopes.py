"""The VCP/M 2.0 envelope: its form, its signature and its freshness."""

import re
import secrets
import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

import rfc8785
from pydantic import AfterValidator, Field

from apps.constitutions.protocol import bundles
from apps.context.payloads import Exact, problem
from apps.core.errors import Invalid, TooLarge

VERSION = "2.0"
BROADCAST = "broadcast"
MAX_BYTES = 64 * 1024
OLDEST, FURTHEST_AHEAD = timedelta(minutes=5), timedelta(seconds=30)

Type = Literal[
    "context_share",
    "constitution_announce",
    "constraint_propagate",
    "escalation",
    "fiduciary_inspect",
    "transaction_propose",
    "transaction_respond",
]
Document = dict[str, Any]

UUID7 = "[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
_ADDRESS = re.compile(r"agent://([^/]+)/(.+)")


def _real_time(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise problem("There is no such time") from None
    return text


MessageId = Annotated[str, Field(pattern=f"^{UUID7}$", description="A UUIDv7, in lower case.")]
Address = Annotated[str, Field(min_length=1, max_length=2048)]
Timestamp = Annotated[
    str,
    Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?Z$"),
    AfterValidator(_real_time),
]


class Envelope(Exact):
    vcp_message: Literal["2.0"]
    type: Type
    message_id: MessageId
    sender: Address
    recipient: Address
    timestamp: Timestamp
    payload: dict[str, Any]
    signature: str | None = Field(None, pattern="^base64:", max_length=100)


def address(host: str, name: str) -> str:
    return f"agent://{host}/{name}"


def parts(text: str) -> tuple[str, str]:
    """The host and the name, which are empty if it is no agent's address."""
    found = _ADDRESS.fullmatch(text)
    return (found[1], found[2]) if found else ("", "")


def new_message_id(now: datetime) -> str:
    data = bytearray(int(now.timestamp() * 1000).to_bytes(6) + secrets.token_bytes(10))
    data[6], data[8] = 0x70 | data[6] & 0x0F, 0x80 | data[8] & 0x3F
    return str(uuid.UUID(bytes=bytes(data)))


def too_large() -> TooLarge:
    return TooLarge(f"A message has at most {MAX_BYTES // 1024} KiB.", "Shorten its payload.")


def signed_part(envelope: Mapping[str, Any]) -> bytes:
    try:
        return rfc8785.dumps({name: it for name, it in envelope.items() if name != "signature"})
    except rfc8785.CanonicalizationError:
        raise Invalid(
            "The message holds a number that is too large to be signed.", "Send it as a string."
        ) from None


def sign(envelope: Mapping[str, Any], signer: bundles.Signer) -> Document:
    data = signed_part(envelope)
    signature = signer.sign(data)
    if len(data) + len(f',"signature":"{signature}"') > MAX_BYTES:
        raise too_large()
    return {**envelope, "signature": signature}


def is_signed(signature: str | None, data: bytes, public_keys: Iterable[str]) -> bool:
    """An envelope names no key, so each of its sender's is tried."""
    return any(bundles.is_signed(key, signature or "", data) for key in public_keys)


def require_fresh(timestamp: str, now: datetime) -> None:
    age = now - datetime.fromisoformat(timestamp)
    if not -FURTHEST_AHEAD <= age <= OLDEST:
        raise Invalid(
            "timestamp: A message may be 5 minutes old, or 30 seconds ahead, and no more.",
            "Check your clock, and send it with the present time.",
            path=["timestamp"],
            code="MESSAGE_NOT_FRESH",
        )
