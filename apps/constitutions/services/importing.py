"""Trust anchors, and other issuers' bundles."""

import re
import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.audit import services as audit
from apps.audit.protocol import vcp_chain
from apps.constitutions import operator_hooks
from apps.constitutions.models import Anchor, Bundle, Constitution, Version
from apps.constitutions.protocol import csm1, documents, fetching, revocation, source, verification
from apps.constitutions.protocol.documents import Document
from apps.constitutions.protocol.manifests import Manifest, Trust
from apps.constitutions.protocol.runtime import Aborted
from apps.constitutions.protocol.verification import Progress, Result, Unverified
from apps.constitutions.services import publishing, signing
from apps.core.errors import Conflict, Invalid, NotFound
from apps.tenants.actors import Actor

MAX_ANCHORS = 50
CHECKED_EVERY = timedelta(minutes=5)
UNCONFIRMED_FOR = timedelta(hours=1)  # How long an issuer may be out of reach.


class Verified(NamedTuple):
    text: str
    content: str
    manifest: Manifest
    document: Document


def trust() -> Trust:
    entities: dict[str, Any] = {}
    for it in Anchor.objects.all():
        key = {
            name: getattr(it, name) for name in ("public_key", "state", "valid_from", "valid_until")
        }
        entity = entities.setdefault(it.entity, {"type": it.role, "keys": []})
        entity["keys"].append({"id": it.key_name, "algorithm": "ed25519", **key})
    return Trust.model_validate({"trust_anchors": entities})


@transaction.atomic
def add_anchors(actor: Actor, text: str) -> None:
    """A key that is there already takes the new state and dates."""
    actor.require_admin()
    given = source.load(text).validated(Trust)
    signing.lock()
    for name, entity in given.trust_anchors.items():
        if Anchor.objects.filter(entity=name).exclude(role=entity.type).exists():
            raise Conflict(f"{name} cannot be both an issuer and an auditor.")
        for key in entity.keys:
            anchor, _ = Anchor.objects.update_or_create(
                organisation_id=actor.organisation_id,
                entity=name,
                key_name=key.id,
                defaults={"role": entity.type, **key.model_dump(exclude={"id", "algorithm"})},
            )
            audit.record(actor, "anchor.saved", anchor.id)
    if Anchor.objects.count() > MAX_ANCHORS:
        raise Conflict(f"The limit is {MAX_ANCHORS} keys.", "Remove some first.")
    _lapse_untrusted()


@transaction.atomic
def remove_anchor(actor: Actor, anchor_id: str) -> None:
    actor.require_admin()
    signing.lock()
    if not Anchor.objects.filter(pk=anchor_id).delete()[0]:
        raise NotFound("trust anchor")
    audit.record(actor, "anchor.removed", anchor_id)
    _lapse_untrusted()


def _lapse_untrusted() -> None:
    anchors, now = trust(), timezone.now()
    for bundle in Bundle.objects.filter(version__good_until__gt=now).exclude(due_at=None):
        if not _trusted_manifest(bundle, anchors, now):
            _hold_until(bundle.version_id, now)


def _trusted_manifest(bundle: Bundle, anchors: Trust, now: datetime) -> Manifest | None:
    raw = orjson.loads(bundle.text)["manifest"]
    manifest = Manifest.model_validate(raw)
    try:
        verification.check_signatures(raw, manifest, anchors, now)
    except Unverified:
        return None
    return manifest


def _hold_until(version_id: str, until: datetime) -> None:
    if Version.objects.filter(pk=version_id).exclude(good_until=until).update(good_until=until):
        signing.revise()


def _good_until(manifest: Manifest, now: datetime) -> datetime:
    can_be_revoked, expiry = (
        manifest.revocation.model_dump(exclude_none=True),
        manifest.timestamps.exp,
    )
    return min(expiry, now + UNCONFIRMED_FOR) if can_be_revoked else expiry


def _is_revoked(manifest: Manifest, anchors: Trust, now: datetime) -> bool:
    return revocation.is_revoked(manifest, trust=anchors, fetch=fetching.fetch_json, now=now)


def verify(actor: Actor, text: str, caller: dict[str, str] | None = None) -> Verified:
    """It may wait for the issuer, so call it outside a transaction."""
    actor.require_admin()
    progress, started = Progress(), time.monotonic()
    try:
        verified = _verify(text, caller, progress)
    except Unverified as refusal:
        _record_verification(actor, refusal.result, progress, started)
        raise
    _record_verification(actor, Result.VALID, progress, started)
    return verified


@transaction.atomic
def _record_verification(actor: Actor, result: Result, progress: Progress, started: float) -> None:
    details: dict[str, Any] = {
        "verification_result": result.name,
        "checks_passed": progress.passed,
        "failed_step": None if result is Result.VALID else progress.step,
        "duration_ms": round(1000 * (time.monotonic() - started)),
    }
    if manifest := progress.manifest:
        # An unverified manifest may hold any text, and an event holds none.
        claimed_hash = re.fullmatch("sha256:[0-9a-f]{64}", manifest.bundle.content_hash)
        signature = re.match("base64:[A-Za-z0-9+/]{25}", manifest.signature.value)
        details |= {
            "bundle_id_hash": vcp_chain.identifier(manifest.bundle.id),
            "content_hash": claimed_hash and claimed_hash[0],
            "issuer_hash": vcp_chain.identifier(manifest.issuer.id),
            "bundle_version": manifest.bundle.version,
            "manifest_signature": signature and f"{signature[0]}...",
        }
    audit.record(actor, vcp_chain.ACTION, actor.organisation_id, details=details)


def _verify(text: str, caller: dict[str, str] | None, progress: Progress) -> Verified:
    anchors, now = trust(), timezone.now()
    verifier = verification.Verifier(
        anchors,
        now,
        is_revoked=lambda manifest: _is_revoked(manifest, anchors, now),
        was_seen=_was_seen,
        caller=caller or {},
        bar=settings.SCAN_REFUSES,
        progress=progress,
    )
    bundle, manifest = verification.verify(text, verifier)
    try:
        event = {"injection_target": "import", "injection_format": "bundle"}
        operator_hooks.fire("pre_inject", event={**event, "raw_constitution": bundle["content"]})
    except Aborted as abort:
        raise Unverified(Result.INVALID_ATTESTATION, str(abort)) from None
    written = manifest.metadata.get(signing.DOCUMENT) or _described(manifest)
    try:
        document = documents.check(source.Source(written, {}), bar=settings.SCAN_REFUSES)
    except Invalid as error:
        raise Unverified(Result.INVALID_SCHEMA, error.message.removeprefix("Line 1, ")) from None
    if document.version != manifest.bundle.version:
        raise Unverified(Result.TOKEN_MISMATCH, "Its document has another version.")
    return Verified(orjson.dumps(bundle).decode(), bundle["content"], manifest, document)


def _was_seen(jti: str) -> bool:
    return Bundle.objects.filter(jti=jti.lower()).exists()


def _described(manifest: Manifest) -> dict[str, Any]:
    """Another implementation's bundle is prose: it is composed and injected, and has no hooks."""
    metadata, composition = manifest.metadata, manifest.composition
    persona = str(metadata.get("persona"))
    return {
        "id": _local_name(manifest.bundle.id),
        "version": manifest.bundle.version,
        "title": metadata.get("title"),
        "persona": persona if persona in csm1.PERSONAS else "custom",
        "adherence": metadata.get("adherence_level"),
        "layer": composition.layer,
        "mode": composition.mode,
        "requires": [_local_name(it) for it in composition.requires],
        "conflicts_with": [_local_name(it) for it in composition.conflicts_with],
    }


def _local_name(uri: str) -> str:
    try:
        return documents.reference(uri)
    except Invalid:  # Its path need not be a token.
        halves = uri.removeprefix("creed://").lower().partition("/")[::2]
        return ".".join(
            ["imported", *(re.sub("^[^a-z]+|[^a-z0-9]", "-", it).lstrip("-")[:32] for it in halves)]
        )


@transaction.atomic
def store(actor: Actor, verified: Verified) -> Constitution:
    """It binds nobody until it is chosen. A fresh bundle of a known version prolongs that."""
    actor.require_admin()
    signing.lock()
    manifest, document, now = verified.manifest, verified.document, timezone.now()
    if _was_seen(manifest.timestamps.jti):
        raise Unverified(Result.REPLAY_DETECTED, "This bundle was imported before.")
    constitution = publishing.find_or_start(actor, document.id)
    if constitution._state.adding:
        constitution.imported_from = manifest.issuer.id
        constitution.save()
    elif constitution.imported_from != manifest.issuer.id:
        raise Conflict(f"The name {document.id} is taken by a constitution of another issuer.")
    same = {"source": verified.content, "document": document.model_dump_json(exclude_unset=True)}
    version = constitution.versions.filter(revoked_at=None, **same).first()
    version = version or publishing.add_version(constitution, document, verified.content)
    version.bundles.update(due_at=None)
    Bundle.objects.create(
        organisation_id=actor.organisation_id,
        version=version,
        jti=manifest.timestamps.jti.lower(),
        text=verified.text,
        expires_at=manifest.timestamps.exp,
        due_at=now + CHECKED_EVERY,
    )
    _hold_until(version.id, _good_until(manifest, now))
    _lapse_untrusted()  # An anchor may have gone while the issuer was being asked.
    audit.record(actor, "version.imported", version.id)
    return constitution


def recheck(bundle: Bundle) -> None:
    """Asks the issuer again. If nobody answers, the version runs out at its `good_until`."""
    anchors, now = trust(), timezone.now()
    current = Bundle.objects.filter(pk=bundle.pk).exclude(due_at=None)
    current.update(due_at=now + CHECKED_EVERY if now < bundle.expires_at else None)
    manifest = _trusted_manifest(bundle, anchors, now)
    try:
        is_revoked = manifest is not None and _is_revoked(manifest, anchors, now)
    except Unverified:
        return
    with transaction.atomic():
        signing.lock()
        if manifest and current.exists():
            if is_revoked:
                actor = Actor.system(bundle.organisation_id)
                publishing.mark_revoked(actor, bundle.version, "issuer_request")
            else:
                _hold_until(bundle.version_id, _good_until(manifest, now))
        _lapse_untrusted()
