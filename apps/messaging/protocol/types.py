"""Each type's payload: how it is read, written and screened."""

from collections.abc import Callable
from typing import Any

from apps.context.payloads import Exact
from apps.core.errors import Invalid
from apps.core.jsontext import map_strings
from apps.messaging.protocol import economic, payloads

MODELS: dict[str, type[Exact]] = {
    "context_share": payloads.ContextShare,
    "constitution_announce": payloads.ConstitutionAnnounce,
    "constraint_propagate": payloads.ConstraintPropagate,
    "escalation": payloads.Escalation,
    "fiduciary_inspect": economic.FiduciaryInspect,
    "transaction_propose": economic.TransactionPropose,
    "transaction_respond": economic.TransactionRespond,
}
BROADCAST_TYPES = ("context_share", "constitution_announce", "constraint_propagate")
TERMS = ("terms", "response_terms")
# Free text, with its length. A redaction may lengthen it.
_TEXTS = {"reason": 4096, "context": 8192, "blocked_action": 1024, "purpose": 500, "service": 500}


def read(kind: str, payload: Any) -> Exact:
    try:
        return MODELS[kind].read(payload)
    except Invalid as refusal:
        details = [{**it, "path": ["payload", *it["path"]]} for it in refusal.extra["details"]]
        message = refusal.message.replace("The body: ", "", 1)
        raise Invalid(f"In the payload of {kind}, {message}", details=details) from None


def plain(payload: Exact) -> dict[str, Any]:
    """The SDK takes no null for a field that is left out."""
    fields = payload.model_dump(mode="json", exclude_none=True)
    if isinstance(payload, payloads.ConstraintPropagate):
        fields = payload.model_dump(mode="json")  # Any value will do, null too.
    return fields | {name: getattr(payload, name).plain() for name in TERMS if name in fields}


def screened(fields: dict[str, Any], screen: Callable[[str], str]) -> dict[str, Any]:
    result = fields | {
        name: screen(fields[name])[:n] for name, n in _TEXTS.items() if name in fields
    }
    for name in set(TERMS) & fields.keys():
        terms = result[name] = screened(fields[name], screen)
        if "constraints" in terms:
            terms["constraints"] = map_strings(terms["constraints"], screen)
    return result
