"""Revocation lists and status answers, in the specification's shape and the SDK's."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from apps.constitutions.protocol.bundles import Signer, is_signed, moment
from apps.constitutions.protocol.fetching import Unreachable
from apps.constitutions.protocol.manifests import Manifest, Trust
from apps.constitutions.protocol.verification import Result, Unverified
from apps.core.payloads import read_time

REASONS = ("issuer_request", "superseded", "content_unsafe", "key_compromise")
LIST_LIFE = GRACE = timedelta(seconds=300)
STAPLE_LIFE = timedelta(hours=24)

Json = dict[str, Any]


def _signed_part(document: Mapping[str, Any]) -> bytes:
    fields = {key: it for key, it in document.items() if key != "signature"}
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def signed_list(issuer: Signer, entries: Sequence[Json], now: datetime) -> Json:
    """One document that readers of either shape accept."""
    document = {
        **dict.fromkeys(("issuer_id", "issuer"), issuer.entity),
        **dict.fromkeys(("published_at", "updated_at"), moment(now)),
        **dict.fromkeys(("entries", "revoked"), entries),
        "next_update": moment(now + LIST_LIFE),
        "key_id": issuer.key_id,
    }
    return {**document, "signature": issuer.sign(_signed_part(document)).removeprefix("base64:")}


def is_revoked(
    manifest: Manifest, *, trust: Trust, fetch: Callable[[str], Json], now: datetime
) -> bool:
    """Asks the stapled proof, the status address and the list, until one of them answers."""
    sources, issuer, jti = manifest.revocation, manifest.issuer.id, manifest.timestamps.jti
    if not (sources.stapled_proof or sources.check_uri or sources.crl_uri):
        return False

    def require_signature(document: Json) -> None:
        keys, signed = trust.keys_of("issuer", issuer, now).values(), _signed_part(document)
        if not any(is_signed(it.public_key, str(document["signature"]), signed) for it in keys):
            raise Unreachable("The issuer did not sign the answer.")

    def stapled(proof: Json) -> bool:
        require_signature(proof)
        made, ends = read_time(proof["produced_at"]), read_time(proof["next_update"])
        if not made - GRACE <= now <= min(made + STAPLE_LIFE, ends):
            raise Unreachable("The stapled proof is stale.")
        return {"good": False, "revoked": True}[proof["status"]]

    def online(uri: str) -> bool:
        query = urlencode({"jti": jti, "issuer": issuer})
        answer = fetch(f"{uri}{'&' if '?' in uri else '?'}{query}")
        if (answer["jti"], answer["issuer"], type(answer["revoked"])) != (jti, issuer, bool):
            raise Unreachable("The status is not this bundle's.")
        return bool(answer["revoked"])

    def listed(uri: str) -> bool:
        found = fetch(uri)
        if found.keys() & {"entries", "signature"}:  # The SDK's shape has only HTTPS to vouch.
            require_signature(found)
        if found.get("issuer_id", found.get("issuer")) != issuer:
            raise Unreachable("The list is another issuer's.")
        if read_time(found["next_update"]) + GRACE < now:
            raise Unreachable("The list is stale.")
        return any(
            it["jti"] == jti if "jti" in it else it["bundle_id"] == manifest.bundle.id
            for it in found["entries" if "entries" in found else "revoked"]
        )

    why = "The issuer's answer cannot be read."
    askers: list[tuple[Any, Callable[[Any], bool]]] = [
        (sources.stapled_proof, stapled),
        (sources.check_uri, online),
        (sources.crl_uri, listed),
    ]
    for given, ask in askers:
        with suppress(KeyError, TypeError, ValueError):
            try:
                if given:
                    return ask(given)
            except Unreachable as error:
                why = str(error)
    raise Unverified(Result.REVOCATION_UNAVAILABLE, why)
