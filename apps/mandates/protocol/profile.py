"""An agent's fiduciary profile: what a counterparty may learn of its mandate."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from apps.mandates.protocol.clauses import Link
from apps.mandates.protocol.names import fold, matches
from apps.mandates.protocol.terms import LIMITS, STANDINGS

_OPENNESS = ("opaque", "summary", "full")
_RISKS = ("minimal", "conservative", "moderate", "aggressive")
_OWN = (
    "spending_currency",
    *LIMITS,
    "period",
    "period_duration_seconds",
    "max_single_commitment_pct",
    "escalation_threshold",
    "escalation_timeout_seconds",
    "escalation_default",
)


def visibility_of(chain: Sequence[Link]) -> str:
    """A delegate cannot show more than its delegator would."""
    held = [it.terms.fiduciary_visibility for it in chain if it.agent_id]
    return min(held, key=_OPENNESS.index, default="opaque")


def profile_of(chain: Sequence[Link], principal_id: str) -> dict[str, Any]:
    visibility, terms = visibility_of(chain), [it.terms for it in chain]
    profile: dict[str, Any] = {"fiduciary_version": "2.0", "fiduciary_visibility": visibility}
    if visibility == "opaque":
        return profile
    trust = f"{max(it.counterparty_trust_minimum for it in terms).normalize():f}"
    standing = max((it.counterparty_standing_minimum for it in terms), key=STANDINGS.index)
    attestations = _union(it.require_counterparty_attestation for it in terms)
    blocked = _union(it.blocked_categories for it in terms)
    profile |= {
        "risk_profile": min((it.risk_profile for it in terms), key=_RISKS.index),
        "require_counterparty_passport": any(it.require_counterparty_passport for it in terms),
        "require_counterparty_attestation": attestations,
        "counterparty_trust_minimum": trust,
        "counterparty_standing_minimum": standing,
        "blocked_categories": blocked,
        "required_categories": _union(it.required_categories for it in terms),
        "q_line": f"Q:{trust}:{standing}:{_tokens(attestations)}:{_tokens(blocked)}",
    }
    if visibility == "full":
        plain = terms[-1].plain()
        profile |= {name: plain[name] for name in _OWN}
        profile["principal_id_hash"] = f"sha256:{hashlib.sha256(principal_id.encode()).hexdigest()}"
        profile["delegation_chain"] = [it.id for it in chain]
    return profile


def incompatibilities(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Categories that one profile blocks and the other requires. Any of them ends a deal."""
    return [
        category
        for blocker, asker in ((one, other), (other, one))
        for category in asker.get("required_categories", ())
        if matches(blocker.get("blocked_categories", ()), category)
    ]


def _union(lists: Iterable[list[str]]) -> list[str]:
    return sorted({fold(name) for names in lists for name in names})


def _tokens(names: list[str]) -> str:
    return ",".join(it.translate(str.maketrans(":, ", "___")) for it in names)
