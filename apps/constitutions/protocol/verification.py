"""Verifies a bundle as it was received, in the SDK's order and with its result codes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import Any

import rfc8785

from apps.constitutions.protocol import bundles, scan
from apps.constitutions.protocol.manifests import Envelope, Manifest, Trust, load_json
from apps.core.errors import Invalid
from apps.core.payloads import validate

MAX_MANIFEST_BYTES, MAX_CONTENT_BYTES = 65_536, 262_144
CLOCK_SKEW, LONGEST_LIFE = timedelta(minutes=5), timedelta(days=90)


class Result(IntEnum):
    VALID = 0
    SIZE_EXCEEDED = 1
    INVALID_SCHEMA = 2
    UNTRUSTED_ISSUER = 3
    INVALID_SIGNATURE = 4
    UNTRUSTED_AUDITOR = 5
    INVALID_ATTESTATION = 6
    HASH_MISMATCH = 7
    NOT_YET_VALID = 8
    EXPIRED = 9
    FUTURE_TIMESTAMP = 10
    REPLAY_DETECTED = 11
    TOKEN_MISMATCH = 12
    BUDGET_EXCEEDED = 13
    SCOPE_MISMATCH = 14
    REVOKED = 15
    FETCH_FAILED = 16
    REVOCATION_UNAVAILABLE = 17


class Unverified(Invalid):
    next_steps = ("Ask the issuer for a fresh bundle, or check the trust anchors.",)

    def __init__(self, result: Result, why: str) -> None:
        super().__init__(f"{result.name} ({result.value}): {why}", code=result.name)
        self.result = result


STEPS = (
    *("schema", "size", "hash", "signatures", "revocation"),
    *("times", "replay", "budget", "scope", "scan"),
)


@dataclass
class Progress:
    """How far a verification came, for its audit event."""

    manifest: Manifest | None = None
    step: str = STEPS[0]

    @property
    def passed(self) -> tuple[str, ...]:
        return STEPS[: STEPS.index(self.step)] if self.step in STEPS else STEPS


@dataclass(frozen=True)
class Verifier:
    trust: Trust
    now: datetime
    is_revoked: Callable[[Manifest], bool]  # It raises `Unverified` when nobody answers.
    was_seen: Callable[[str], bool] = lambda jti: False
    caller: Mapping[str, str] = field(default_factory=dict)  # By the names of the scope's lists.
    context_limit: int = 128_000
    bar: str = "medium"
    progress: Progress = field(default_factory=Progress)


def verify(text: str, verifier: Verifier) -> tuple[bundles.Bundle, Manifest]:
    try:
        bundle = load_json(text)
        manifest = validate(Envelope, bundle).manifest
        manifest_size = len(rfc8785.dumps(bundle["manifest"]))
    except (Invalid, rfc8785.CanonicalizationError) as error:
        raise Unverified(Result.INVALID_SCHEMA, str(error)) from None
    content, progress = bundle["content"], verifier.progress
    progress.manifest, progress.step = manifest, "size"
    size = len(content.encode())
    if manifest_size > MAX_MANIFEST_BYTES or size > MAX_CONTENT_BYTES:
        raise Unverified(Result.SIZE_EXCEEDED, "The limits are 64 KiB of manifest, 256 of content.")
    progress.step = "hash"
    try:
        digest = bundles.content_hash(content)
    except Invalid as error:
        raise Unverified(Result.INVALID_SCHEMA, error.message) from None
    if digest != manifest.bundle.content_hash:
        raise Unverified(Result.HASH_MISMATCH, "The content is not what the manifest describes.")
    progress.step = "signatures"
    check_signatures(bundle["manifest"], manifest, verifier.trust, verifier.now)
    progress.step = "revocation"
    if verifier.is_revoked(manifest):
        raise Unverified(Result.REVOKED, "The issuer has revoked it.")
    progress.step = "times"
    check_times(manifest, verifier.now)
    progress.step = "replay"
    if verifier.was_seen(manifest.timestamps.jti):
        raise Unverified(Result.REPLAY_DETECTED, "This bundle was imported before.")
    progress.step = "budget"
    budget = manifest.budget
    if not size / 16 <= budget.token_count <= verifier.context_limit * budget.max_context_share:
        raise Unverified(Result.BUDGET_EXCEEDED, "Its token count is understated, or too high.")
    progress.step = "scope"
    for name, allowed in manifest.scope.items():
        ours = verifier.caller.get(name)
        matches = fnmatchcase if name == "model_families" else str.__eq__
        if allowed and not (ours and any(matches(ours, it) for it in allowed)):
            raise Unverified(Result.SCOPE_MISMATCH, f"It is only for {name}: {', '.join(allowed)}.")
    progress.step = "scan"
    if found := scan.rejected(bundles.canonical_content(content), verifier.bar):
        raise Unverified(Result.INVALID_ATTESTATION, f"{found[0].description}.")
    progress.step = "document"
    return bundle, manifest


def check_signatures(raw: dict[str, Any], manifest: Manifest, trust: Trust, now: datetime) -> None:
    issuer, signature, attested = manifest.issuer, manifest.signature, manifest.safety_attestation
    key = trust.keys_of("issuer", issuer.id, now).get(issuer.key_id)
    if not key or issuer.public_key != f"ed25519:{key.public_key.rpartition(':')[2]}":
        raise Unverified(Result.UNTRUSTED_ISSUER, f"No anchor holds this key of {issuer.id}.")
    if not manifest.bundle.id.startswith(f"creed://{issuer.id}/"):
        raise Unverified(Result.UNTRUSTED_ISSUER, "The bundle's id names another issuer.")
    if not (
        sorted(signature.signed_fields) == sorted(raw.keys() - {"signature"})
        and signature.algorithm == "ed25519"
        and signature.value.startswith("base64:")
        and bundles.is_signed(key.public_key, signature.value, bundles.signed_part(raw))
    ):
        raise Unverified(Result.INVALID_SIGNATURE, "The issuer did not sign this manifest.")
    key = trust.keys_of("auditor", attested.auditor, now).get(attested.auditor_key_id)
    if not key:
        why = f"No anchor holds this key of {attested.auditor}."
        raise Unverified(Result.UNTRUSTED_AUDITOR, why)
    if not (
        attested.attestation_type in ("injection-safe", "full-audit")
        and bundles.is_signed(key.public_key, attested.signature, bundles.attested_part(raw))
    ):
        raise Unverified(Result.INVALID_ATTESTATION, "No auditor attests that it is safe.")


def check_times(manifest: Manifest, now: datetime) -> None:
    times = manifest.timestamps
    if now < times.nbf:
        raise Unverified(Result.NOT_YET_VALID, f"It holds from {bundles.moment(times.nbf)}.")
    if now > times.exp:
        raise Unverified(Result.EXPIRED, f"It expired at {bundles.moment(times.exp)}.")
    if times.iat > now + CLOCK_SKEW:
        raise Unverified(Result.FUTURE_TIMESTAMP, "It was issued in the future.")
    if times.exp - times.iat > LONGEST_LIFE:
        raise Unverified(Result.EXPIRED, "It claims to hold for more than 90 days.")
