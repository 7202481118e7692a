"""VCP's handshake: `vcp-hello` in, `vcp-ack` or `vcp-error` out."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from apps.constitutions.protocol import identity
from apps.core.errors import Invalid
from apps.core.payloads import Payload

VERSIONS = ("1.0", "2.0", "3.0", "3.1")
EXTENSIONS: dict[str, dict[str, Any]] = {
    "VCP-X-Personal": {"decay": True, "raw_state": False},
    "VCP-X-Relational": {},
    "VCP-X-Torch": {},
}
FEATURES = dict.fromkeys(
    ("encryption", "injection_scanning", "revocation", "audit_chain", "context_opacity"), True
)

_VERSION = re.compile(r"(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
_EXTENSION = re.compile("VCP-X-[A-Za-z][A-Za-z0-9-]*")


class Hello(Payload, defer_build=True):
    type: Literal["vcp-hello"]
    version: str
    min_version: str = "1.0"
    extensions: list[Annotated[str, Field(min_length=1, max_length=128)]] = Field(
        [], max_length=256
    )
    identity: str | None = Field(None, max_length=2048)
    client_id: str | None = Field(None, min_length=1, max_length=256)


def answer(hello: Hello) -> dict[str, Any]:
    if hello.identity is not None:
        try:
            identity.parse(hello.identity)
        except Invalid as cause:
            raise _error("IDENTITY_INVALID", "identity", cause.message) from None
    lowest, highest = _number(hello.min_version), _number(hello.version)
    shared = [it for it in VERSIONS if lowest and lowest <= _number(it) <= highest]
    if not shared:
        message = f"No version is shared. This server speaks {', '.join(VERSIONS)}."
        raise _error("VERSION_UNSUPPORTED", "version", message, supported_versions=VERSIONS)
    asked = [it for it in dict.fromkeys(hello.extensions) if _EXTENSION.fullmatch(it)]
    offered = EXTENSIONS if _number(shared[-1]) >= (3, 1) else {}
    capabilities = {it: dict(offered[it]) for it in asked if it in offered}
    if "VCP-X-Torch" in capabilities and "VCP-X-Relational" not in capabilities:
        capabilities["VCP-X-Torch"]["degraded"] = True
    return {
        "type": "vcp-ack",
        "version": shared[-1],
        "supported": list(capabilities),
        "unsupported": [it for it in asked if it not in capabilities],
        "capabilities": capabilities,
        "core_features": FEATURES,
    }


def _number(version: str) -> tuple[int, ...]:
    found = _VERSION.fullmatch(version)
    return (int(found[1]), int(found[2])) if found else ()


def _error(code: str, field: str, message: str, **extra: Any) -> Invalid:
    """It has our one shape of error, and the fields of a `vcp-error`."""
    return Invalid(message, path=[field], code=code, type="vcp-error", **extra)
