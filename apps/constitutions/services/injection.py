"""The verified text of the constitutions in force, for a system prompt."""

from datetime import datetime
from functools import lru_cache

from django.db.models import Max
from django.utils import timezone

from apps.constitutions import operator_hooks
from apps.constitutions.models import Bundle, Issuer
from apps.constitutions.protocol import bundles, prose
from apps.constitutions.protocol.manifests import Manifest, Trust
from apps.constitutions.protocol.selection import Active
from apps.constitutions.protocol.verification import Result, Unverified, check_signatures
from apps.constitutions.services import importing, signing

VERIFIED_EVERY_SECONDS = 600


def injection_text(active: Active, form: str = prose.FORMATS[0]) -> str:
    """Raises `Aborted` when an operator's hook does, and `Unverified` for an altered bundle."""
    period = timezone.now().timestamp() // VERIFIED_EVERY_SECONDS
    text = _verified_text(active.edition_ids, form, period)
    event = {"injection_target": "system_prompt", "injection_format": form}
    operator_hooks.fire("pre_inject", event={**event, "raw_constitution": text})
    return text


@lru_cache(maxsize=128)
def _verified_text(version_ids: tuple[str, ...], form: str, period: float) -> str:
    """A revocation does not wait for the cache: a revoked version is never among the ids."""
    found = [signing.current_bundle(it) for it in version_ids]
    issuer, now = Issuer.objects.get(), timezone.now()
    own, others = Trust.model_validate(signing.own_anchors(issuer)), importing.trust()
    for bundle in found:
        is_own = bundle["manifest"]["issuer"]["id"] == issuer.entity("issuer")
        _verify(bundle, own if is_own else others, now)
    # The time of signing or import. The present would spoil ETags and models' prompt caches.
    held = Bundle.objects.filter(version_id__in=version_ids).aggregate(since=Max("created_at"))
    return prose.injection(found, held["since"], form)


def _verify(bundle: bundles.Bundle, trust: Trust, now: datetime) -> None:
    manifest = Manifest.model_validate(bundle["manifest"])
    if bundles.content_hash(bundle["content"]) != manifest.bundle.content_hash:
        raise Unverified(Result.HASH_MISMATCH, "The content is not what the manifest describes.")
    check_signatures(bundle["manifest"], manifest, trust, now)
