"""VCP/T: canonical forms, signatures, and the making of a bundle."""

import base64
import hashlib
import re
import unicodedata
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from apps.constitutions.protocol.scan import BIDI, ZERO_WIDTH
from apps.core.errors import Invalid

LIFE = timedelta(days=7)
ATTESTED = ("auditor", "auditor_key_id", "reviewed_at", "attestation_type")

Bundle = dict[str, Any]

_FORBIDDEN = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff{ZERO_WIDTH}{BIDI}]")


class Signer(NamedTuple):
    entity: str
    key_id: str
    seed: bytes

    def __repr__(self) -> str:
        return f"Signer({self.key_id})"

    @property
    def public_key(self) -> str:
        public = Ed25519PrivateKey.from_private_bytes(self.seed).public_key()
        return "ed25519:" + base64.b64encode(public.public_bytes_raw()).decode()

    def sign(self, data: bytes) -> str:
        signature = Ed25519PrivateKey.from_private_bytes(self.seed).sign(data)
        return "base64:" + base64.b64encode(signature).decode()


def decoded(text: str, size: int) -> bytes:
    """Base64 has spare bits. Only one spelling is taken, so no changed byte goes unseen."""
    text = text.removeprefix("ed25519:").removeprefix("base64:")
    data = base64.b64decode(text, validate=True)
    if len(data) != size or base64.b64encode(data).decode() != text:
        raise ValueError(f"It is not {size} bytes in base64.")
    return data


def is_signed(public_key: str, signature: str, data: bytes) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(decoded(public_key, 32))
        key.verify(decoded(signature, 64), data)
    except (InvalidSignature, ValueError):
        return False
    return True


def is_signed_document(document: Mapping[str, Any], public_key: str) -> bool:
    """For receipts. Take the key from the issuer's anchors, not from the document."""
    rest = {name: it for name, it in document.items() if name != "signature"}
    return is_signed(public_key, document["signature"]["value"], rfc8785.dumps(rest))


def canonical_content(text: str) -> str:
    lines = re.split(r"\r\n|\r|\n", unicodedata.normalize("NFC", text))
    text = "\n".join(line.rstrip(" \t") for line in lines).rstrip("\n") + "\n"
    if found := _FORBIDDEN.search(text):
        raise Invalid(f"The content holds U+{ord(found[0]):04X}, which VCP forbids.")
    return text


def content_hash(text: str) -> str:
    return "sha256:" + hashlib.sha256(canonical_content(text).encode()).hexdigest()


def signed_part(manifest: Mapping[str, Any]) -> bytes:
    return rfc8785.dumps({key: it for key, it in manifest.items() if key != "signature"})


def attested_part(manifest: Mapping[str, Any]) -> bytes:
    claims = {key: manifest["safety_attestation"][key] for key in ATTESTED}
    return rfc8785.dumps({**claims, "content_hash": manifest["bundle"]["content_hash"]})


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def issue(
    path: str,
    version: str,
    content: str,
    *,
    issuer: Signer,
    auditor: Signer,
    now: datetime,
    **sections: Any,
) -> Bundle:
    """`sections` are the manifest's optional ones. An empty one is left out, as the SDK needs."""
    content = canonical_content(content)
    manifest: dict[str, Any] = {
        "vcp_version": "2.0",
        "bundle": {
            "id": f"creed://{issuer.entity}/{path}",
            "version": version,
            "content_hash": content_hash(content),
            "content_encoding": "utf-8",
            "content_format": "text/markdown",
        },
        "issuer": {"id": issuer.entity, "public_key": issuer.public_key, "key_id": issuer.key_id},
        "timestamps": {
            "iat": moment(now),
            "nbf": moment(now - timedelta(minutes=5)),  # The verifier's clock may be behind.
            "exp": moment(now + LIFE),
            "jti": str(uuid.uuid4()),
        },
        "budget": {
            "token_count": -(-len(content.encode()) // 4),
            "tokenizer": "cl100k_base",
            "max_context_share": 0.25,
        },
        "safety_attestation": {
            "auditor": auditor.entity,
            "auditor_key_id": auditor.key_id,
            "reviewed_at": moment(now),
            "attestation_type": "injection-safe",
        },
        **{name: section for name, section in sections.items() if section},
    }
    manifest["safety_attestation"]["signature"] = auditor.sign(attested_part(manifest))
    return {"manifest": sign(manifest, issuer), "content": content}


def sign(manifest: Mapping[str, Any], issuer: Signer) -> dict[str, Any]:
    fields = [key for key in manifest if key != "signature"]
    signature = {"algorithm": "ed25519", "value": issuer.sign(signed_part(manifest))}
    return {**manifest, "signature": {**signature, "signed_fields": fields}}
