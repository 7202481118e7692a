"""The organisation's keys, and the bundles that it signs with them."""

import base64
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import orjson
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.audit import services as audit
from apps.constitutions.models import Bundle, Issuer, SigningKey, Version
from apps.constitutions.policy import stored_document
from apps.constitutions.protocol import bundles, prose, revocation
from apps.constitutions.protocol.bundles import Signer, moment
from apps.core import keys
from apps.core.errors import Conflict, NotFound
from apps.core.ids import new_id
from apps.tenants.actors import Actor
from apps.tenants.wrapping import require_present_secret

ROLES = ("issuer", "auditor")
RENEWED_AFTER = timedelta(days=4)
KEY_LIFE = timedelta(days=3650)
DOCUMENT = "retinue_document"  # Its key in a manifest's metadata.


def lock() -> Issuer:
    return Issuer.objects.select_for_update(no_key=True).get()


def revise() -> None:
    """Every process drops what it compiled."""
    Issuer.objects.update(revision=new_id("rev"))


def signer_of(issuer: Issuer, key: SigningKey) -> Signer:
    return Signer(issuer.entity(key.role), key.id, keys.unwrap(key.wrapped_key))


def signers(issuer: Issuer) -> dict[str, Signer]:
    return {key.role: signer_of(issuer, key) for key in SigningKey.objects.filter(state="active")}


def public_path(issuer: Issuer) -> str:
    return f"/api/v1/vcp/issuers/{issuer.id}"


def sign_document(
    document: dict[str, Any], key_id: str = "", canonical: bytes = b""
) -> dict[str, Any]:
    """Adds `signature`: the organisation's, over the RFC 8785 form of the rest.

    The document is plain JSON, and its top-level keys are ours, so it cannot pose as a manifest.
    A busy caller passes the active key's id and that form, if it has them already.
    """
    key_id = key_id or SigningKey.objects.get(role="issuer", state="active").id
    issuer, public_key, private_key = _document_key(key_id)
    value = private_key.sign(canonical or rfc8785.dumps(document))
    signature = {
        "algorithm": "ed25519",
        "issuer": issuer.name,
        "key_id": key_id,
        "public_key": public_key,
        "keys_url": f"{settings.APP_URL}{public_path(issuer)}/anchors",
        "value": f"base64:{base64.b64encode(value).decode()}",
    }
    return {**document, "signature": signature}


@lru_cache(maxsize=256)
def _document_key(key_id: str) -> tuple[Issuer, str, Ed25519PrivateKey]:
    """Loading a key takes as long as signing with it."""
    issuer = Issuer.objects.get()
    signer = signer_of(issuer, SigningKey.objects.get(pk=key_id))
    return issuer, signer.public_key, Ed25519PrivateKey.from_private_bytes(signer.seed)


def bundle_path(version: Version) -> str:
    """A member's own has no name in public, and cannot pose as the organisation's."""
    constitution = version.constitution
    return constitution.id if constitution.owner_id else constitution.name


def sign(issuer: Issuer, version: Version) -> Bundle:
    document, now = stored_document(version.document), timezone.now()
    code, url, by = document.code, settings.APP_URL + public_path(issuer), signers(issuer)
    sources = {"check_uri": f"{url}/status", "crl_uri": f"{url}/revocations"}
    bundle = bundles.issue(
        bundle_path(version),
        version.number,
        prose.content(document),
        issuer=by["issuer"],
        auditor=by["auditor"],
        now=now,
        composition={
            "layer": document.layer,
            "mode": document.mode,
            "conflicts_with": [f"creed://{issuer.name}/{it}" for it in document.conflicts_with],
            "requires": [f"creed://{issuer.name}/{it}" for it in document.requires],
        },
        # Verifiers refuse a bundle whose list they may not fetch.
        revocation=sources if url.startswith("https://") else None,
        metadata={
            "title": document.title or document.id,
            "persona": code.persona,
            "adherence_level": code.adherence,
            "csm1": code.micro,
            DOCUMENT: document.plain(),
        },
    )
    version.bundles.update(due_at=None)
    return Bundle.objects.create(
        organisation_id=version.organisation_id,
        version=version,
        jti=bundle["manifest"]["timestamps"]["jti"],
        text=orjson.dumps(bundle).decode(),
        expires_at=now + bundles.LIFE,
        due_at=now + RENEWED_AFTER,
    )


def current_bundle(version_id: str) -> bundles.Bundle:
    """One that is due is renewed here, so none is stale while Celery is down."""
    held = Bundle.objects.filter(version_id=version_id, version__revoked_at=None).exclude(
        due_at=None
    )
    bundle = held.select_related("version").first()
    if bundle is None or bundle.version.status != "active":
        raise Conflict("That version was revoked or has expired.", "Use another version.")
    if bundle.due_at and bundle.due_at <= timezone.now() and not bundle.version.good_until:
        with transaction.atomic():
            issuer = lock()
            if held.filter(pk=bundle.pk).exists():  # Else another process has just renewed it.
                sign(issuer, bundle.version)
                audit.record(Actor.system(issuer.organisation_id), "version.renewed", version_id)
        return current_bundle(version_id)
    return orjson.loads(bundle.text)  # type: ignore[no-any-return]


@transaction.atomic
def rotate(actor: Actor, key_id: str, *, compromised: bool = False) -> None:
    """The old key verifies until its bundles expire. If compromised, they are revoked now."""
    actor.require_admin()
    require_present_secret()
    lock()
    now = timezone.now()
    key = SigningKey.objects.filter(pk=key_id).exclude(state="compromised").first()
    if key is None or not (compromised or key.state == "active"):
        raise NotFound("key in use")
    was_active = key.state == "active"
    key.state = "compromised" if compromised else "rotating"
    key.valid_until = now if compromised else now + bundles.LIFE
    key.save(update_fields=["state", "valid_until"])
    if was_active:
        SigningKey.objects.create(organisation_id=actor.organisation_id, role=key.role)
    signed = Bundle.objects.filter(version__good_until=None, text__contains=f'key_id":"{key.id}"')
    signed.exclude(due_at=None).update(due_at=now)
    if compromised:
        signed.update(compromised_at=now)
    audit.record(actor, f"signingkey.{'compromised' if compromised else 'rotated'}", key.id)


def state_of(key: SigningKey) -> str:
    is_over = key.state == "rotating" and key.valid_until and key.valid_until < timezone.now()
    return "retired" if is_over else key.state


def own_anchors(issuer: Issuer) -> dict[str, Any]:
    """What another verifier must trust to accept our bundles."""
    anchors: dict[str, Any] = {issuer.entity(it): {"type": it, "keys": []} for it in ROLES}
    for key in SigningKey.objects.order_by("-created_at")[:50]:
        anchors[issuer.entity(key.role)]["keys"].append(
            {
                "id": key.id,
                "algorithm": "ed25519",
                "public_key": signer_of(issuer, key).public_key,
                "state": state_of(key),
                "valid_from": moment(key.created_at - timedelta(minutes=5)),
                "valid_until": moment(key.valid_until or key.created_at + KEY_LIFE),
            }
        )
    return {"trust_anchors": anchors}


def revoked_entries(issuer: Issuer, now: datetime, **where: str) -> list[dict[str, Any]]:
    """An expired bundle is refused anyway, so the list stays short."""
    revoked = Q(version__revoked_at__isnull=False) | Q(compromised_at__isnull=False)
    rows = Bundle.objects.filter(revoked, version__good_until=None, expires_at__gt=now, **where)
    light = rows.defer(
        "text", "version__source", "version__document", "version__constitution__draft"
    )
    return [
        {
            "bundle_id": f"creed://{issuer.name}/{bundle_path(it.version)}",
            "jti": it.jti,
            "revoked_at": moment(it.version.revoked_at or it.compromised_at or now),
            "reason": it.version.revocation_reason or "key_compromise",
        }
        for it in light.select_related("version__constitution").order_by("pk")
    ]


def revocation_list(issuer: Issuer) -> dict[str, Any]:
    now = timezone.now()
    return revocation.signed_list(signers(issuer)["issuer"], revoked_entries(issuer, now), now)
