"""The shapes of a bundle and of trust anchors, as others send them."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from apps.constitutions.protocol import identity
from apps.constitutions.protocol.bundles import decoded
from apps.constitutions.protocol.documents import Mode, checked
from apps.constitutions.protocol.source import Closed
from apps.core import jsontext
from apps.core.errors import Invalid
from apps.core.payloads import Time

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:@/+-]{0,252}$")]
Names = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=100)]
Uri = Annotated[str, Field(max_length=2000)]


def load_json(text: str) -> Any:
    """Two readers could take a repeated key differently, so it is refused."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            raise Invalid("The JSON repeats a key.")
        return mapping

    replaced: list[str] = []
    jsontext.loads(text, replaced)  # For its limits, and its refusal of NaN.
    if replaced:
        raise Invalid("The JSON holds a NUL or a lone surrogate.")
    return json.loads(text, object_pairs_hook=unique)


class About(Closed):
    id: Annotated[str, Field(pattern=rf"^creed://{identity.HOST}/[A-Za-z0-9_./-]{{1,400}}$")]
    version: Annotated[str, Field(pattern=f"^{identity.EXACT_VERSION}$", max_length=40)]
    content_hash: str
    content_encoding: Literal["utf-8"] = "utf-8"
    content_format: Literal["text/markdown", "text/plain"] = "text/markdown"


class Issuer(Closed):
    id: Name
    key_id: Name
    public_key: str


class Timestamps(Closed):
    iat: Time
    nbf: Time
    exp: Time
    jti: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$")]


class Budget(Closed):
    token_count: int = Field(ge=1, le=100_000)
    tokenizer: Literal["cl100k_base", "p50k_base", "r50k_base", "gpt2"]
    max_context_share: float = Field(0.25, ge=0.01, le=0.5)


class Attestation(Closed):
    auditor: Name
    auditor_key_id: Name
    reviewed_at: Time
    attestation_type: Literal[
        "injection-safe", "full-audit", "content-safe", "competence-calibration"
    ]
    signature: str


class Composition(Closed):
    layer: int = Field(2, ge=0, le=10)
    mode: Mode = "extend"
    conflicts_with: Names = []
    requires: Names = []


class Revocation(Closed):
    check_uri: Uri | None = None
    crl_uri: Uri | None = None
    stapled_proof: dict[str, Any] | None = None


class Signature(Closed):
    algorithm: str
    value: str
    signed_fields: list[str]


class Manifest(Closed):
    vcp_version: Literal["2.0"]
    bundle: About
    issuer: Issuer
    timestamps: Timestamps
    budget: Budget
    safety_attestation: Attestation
    scope: dict[
        Literal["model_families", "purposes", "environments", "audiences", "regions"], Names
    ] = {}
    composition: Composition = Field(default_factory=lambda: Composition())
    revocation: Revocation = Field(default_factory=Revocation)
    metadata: dict[str, Any] = {}
    signature: Signature


class Envelope(Closed):
    manifest: Manifest
    content: str


def _public_key(text: str) -> None:
    try:
        decoded(text, 32)
    except ValueError:
        raise Invalid("An Ed25519 public key is 32 bytes in base64.") from None


class Key(Closed):
    id: Name
    algorithm: Literal["ed25519"]
    public_key: Annotated[str, checked(_public_key)]
    state: Literal["active", "rotating", "retired", "compromised"] = "active"
    valid_from: Time
    valid_until: Time

    def is_usable(self, now: datetime) -> bool:
        return self.state in ("active", "rotating") and self.valid_from <= now <= self.valid_until


class Entity(Closed):
    type: Literal["issuer", "auditor"]
    keys: list[Key] = Field(max_length=50)


class Trust(Closed):
    trust_anchors: dict[Name, Entity] = Field(max_length=100)

    def keys_of(self, kind: str, entity_id: str, now: datetime) -> dict[str, Key]:
        entity = self.trust_anchors.get(entity_id)
        keys = entity.keys if entity and entity.type == kind else []
        return {key.id: key for key in keys if key.is_usable(now)}
