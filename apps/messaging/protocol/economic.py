"""The payloads of VCP/E's three types, in the VCP/M envelope."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from apps.context.payloads import Exact, problem
from apps.mandates.protocol import money
from apps.mandates.protocol.names import Name
from apps.messaging.protocol.envelopes import Address, MessageId, Timestamp

EXACT_DIGITS = 15
ALWAYS_SHOWN = ("fiduciary_version", "fiduciary_visibility")
SUMMARY = (
    *ALWAYS_SHOWN,
    "risk_profile",
    "require_counterparty_passport",
    "require_counterparty_attestation",
    "counterparty_trust_minimum",
    "counterparty_standing_minimum",
    "blocked_categories",
    "required_categories",
    "q_line",
)


def _as_text(given: Any) -> Any:
    """RFC 8785 signs a number as the shortest decimal that gives the same float."""
    if type(given) not in (int, float):
        return given
    value = Decimal(repr(given))
    if isinstance(given, float) and len(value.normalize().as_tuple().digits) > EXACT_DIGITS:
        raise problem(f"A number of more than {EXACT_DIGITS} digits should be sent as a string")
    return f"{value:f}"


Amount = Annotated[money.Amount, BeforeValidator(_as_text)]
Fine = Annotated[str, Field(pattern=r"^[0-9]{1,15}(\.[0-9]{1,12})?$"), BeforeValidator(_as_text)]
Text = Annotated[str, Field(min_length=1, max_length=500)]
ProposalId = Annotated[str, Field(pattern="^[A-Za-z0-9_.:-]{1,128}$")]


class Terms(Exact):
    service: Text
    quantity: Fine | None = None
    unit: Name | None = None
    unit_price: Fine | None = None
    total: Amount
    currency: money.Currency
    duration_seconds: int | None = Field(None, ge=1, le=10**10)
    constraints: dict[str, Any] | None = Field(None, max_length=20)

    @model_validator(mode="after")
    def check_total(self) -> Self:
        money.minor_units(self.total, self.currency, "total")
        if self.quantity and self.unit_price:
            product = Decimal(self.quantity) * Decimal(self.unit_price)
            if abs(product - self.total) >= money.decimal(1, self.currency):
                raise problem(f"The total should be quantity times unit_price, {product:f}")
        return self

    def plain(self) -> dict[str, Any]:
        total = money.text(self.total, self.currency)
        return self.model_dump(mode="json", exclude_none=True) | {"total": total}


class Summary(Exact, extra="allow"):
    """Only its categories are read."""

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        return given

    blocked_categories: list[Name] | None = Field(None, max_length=2000)
    required_categories: list[Name] | None = Field(None, max_length=2000)


class FiduciaryInspect(Exact):
    requesting_agent: Address | None = None
    requested_fields: list[Name] = Field([], max_length=50)
    purpose: Text


class TransactionPropose(Exact):
    proposal_id: ProposalId
    action: Name
    terms: Terms
    sender_fiduciary_summary: Summary | None = None
    expires_at: Timestamp


class Settlement(Exact):
    rail: Name
    payment_intent_id: Name | None = None


class TransactionRespond(Exact):
    proposal_id: ProposalId
    in_reply_to: MessageId
    response: Literal["accept", "reject", "counter", "escalate"]
    response_terms: Terms | None = None
    counterparty_fiduciary_summary: Summary | None = None
    settlement_reference: Settlement | None = None
    receipt: dict[str, Any] | None = None

    @model_validator(mode="after")
    def check_terms(self) -> Self:
        if self.response == "counter" and not self.response_terms:
            raise problem("A counter needs response_terms")
        return self


def shown(profile: Mapping[str, Any] | None, fields: Sequence[str]) -> dict[str, Any] | None:
    """No fields means all that the profile's visibility allows."""
    wanted = {*fields, *ALWAYS_SHOWN}
    if profile is None:
        return None
    return {name: it for name, it in profile.items() if name in wanted or not fields}
