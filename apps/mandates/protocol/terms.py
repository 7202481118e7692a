"""What a mandate says, and what an agent asks under one."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from apps.context.payloads import Exact, one_of, problem
from apps.core.errors import Invalid
from apps.core.payloads import Id, Time
from apps.mandates.protocol import money
from apps.mandates.protocol.money import Amount, Currency, Fraction, Threshold
from apps.mandates.protocol.names import Name, Names

STANDINGS = ("BLOCKED", "DISTRUSTED", "NEUTRAL", "TRUSTED")
CONSTRAINTS = (
    "service",
    "region",
    "country",
    "unit",
    "payment_instrument",
    "instance_type",
    "license",
    "data_classification",
)
LIMITS = ("per_transaction_limit", "per_period_limit", "cumulative_lifetime_limit")
DAY = 86_400
PRINCIPAL, ADMINS = "principal", "admins"


def _constraint(name: str) -> str:
    if name not in CONSTRAINTS and not re.fullmatch("x_[a-z0-9_]{1,40}", name):
        raise problem(
            f"The constraint {name[:40]!r} is unknown. The known ones are "
            f"{', '.join(CONSTRAINTS)}, and your own whose names start with x_"
        )
    return name


def _as_text(given: object) -> object:
    return str(given).lower() if isinstance(given, int | Decimal) else given


def _as_list(given: object) -> object:
    return [_as_text(it) for it in (given if isinstance(given, list) else [given])]


_zones = cache(available_timezones)


def _zone(name: str) -> str:
    if name not in _zones() or name == "localtime":
        raise problem("Input should be a time zone, such as Europe/Oslo")
    return name


def _binding(level: int) -> int:
    if not 3 <= level <= 5:
        raise problem(
            "Input should be 3, 4 or 5, since a limit always binds. To only keep the books, "
            "leave the limits out"
        )
    return level


def _plausible(moment: Any) -> Any:
    if not 1970 <= moment.year < 9000:
        raise problem("The year should be between 1970 and 8999")
    return moment


Constraint = Annotated[str, AfterValidator(_constraint)]
Standing = Annotated[str, AfterValidator(str.upper), one_of(STANDINGS)]
Timeout = Annotated[int, Field(ge=1, le=7 * DAY)]
HoldSeconds = Annotated[int, Field(ge=1, le=31 * DAY)]
Moment = Annotated[Time, AfterValidator(_plausible)]
Remark = Annotated[str, Field(min_length=1, max_length=2000)]
OnTimeout = Literal["block", "allow_with_audit"]


class Authority(Exact):
    action: Name
    max_amount: Amount | None = Field(None, description="For one transaction.")
    currency: Currency | None = None
    requires_approval_above: Threshold | None = None
    requires_approval: bool = False
    permitted_vendors: Annotated[Names, Field(min_length=1)] | None = None
    prohibited_vendors: Names = []
    permitted_categories: Annotated[Names, Field(min_length=1)] | None = None
    constraints: dict[Constraint, Annotated[Names, BeforeValidator(_as_list)]] = Field(
        {}, max_length=20
    )
    max_duration_days: int | None = Field(None, ge=1, le=36_500)
    max_total_value: Amount | None = Field(None, description="Of one contract, over its life.")


class Prohibition(Exact):
    action: Name = "any"
    category: Name | None = None
    counterparty_standing: Annotated[str, one_of([f"below:{it}" for it in STANDINGS])] | None = None


class Level(Exact):
    level: int = Field(1, ge=0, le=100)
    target: Name = Field(description="`principal`, `admins`, or a member's id or email.")
    timeout_seconds: Timeout | None = None


class EscalationPolicy(Exact):
    default_action: OnTimeout | None = None
    escalation_chain: list[Level] = Field([], max_length=5)


class Terms(Exact):
    name: Name | None = None
    spending_currency: Currency = "USD"
    authorities: list[
        Annotated[
            Authority, BeforeValidator(lambda it: {"action": it} if isinstance(it, str) else it)
        ]
    ] = Field(min_length=1, max_length=50)
    prohibitions: list[Prohibition] = Field([], max_length=50)
    effective_from: Moment | None = None
    effective_until: Moment | None = None

    per_transaction_limit: Amount | None = None
    per_period_limit: Amount | None = None
    cumulative_lifetime_limit: Amount | None = None
    period: Literal["rolling", "day", "week", "month", "year"] = "rolling"
    period_duration_seconds: int = Field(DAY, ge=1, le=3660 * DAY, description="If it is rolling.")
    time_zone: Annotated[str, AfterValidator(_zone)] | None = Field(
        None, description="Of calendar periods. By default the grantor's."
    )
    hold_seconds: HoldSeconds = 7 * DAY
    refunds_restore_budget: bool = False
    max_delegation_depth: int = Field(3, ge=0, le=5)
    open_to: Names | None = Field(
        None, description="Of a budget: who may grant from it, by id or email. By default all."
    )

    risk_profile: Literal["minimal", "conservative", "moderate", "aggressive"] = "moderate"
    max_single_commitment_pct: Fraction | None = Field(None, description="Of the period's limit.")
    on_large_commitment: Literal["escalate", "modify"] = "escalate"
    escalate_on_drift: bool = False
    adherence: Annotated[int, AfterValidator(_binding)] = Field(3, description="From 3 to 5.")

    require_counterparty_passport: bool = False
    require_counterparty_attestation: Names = []
    counterparty_trust_minimum: Fraction = Decimal(0)
    counterparty_standing_minimum: Standing = "NEUTRAL"
    blocked_categories: Names = []
    required_categories: Names = Field([], description="A preference: others only warn.")

    escalation_threshold: Threshold | None = None
    escalation_timeout_seconds: Timeout = 300
    escalation_default: OnTimeout = "block"
    escalation_policy: EscalationPolicy | None = None
    escalation_uri: Name | None = Field(None, description="Kept in the document, never called.")

    fiduciary_version: Literal["2.0"] = "2.0"
    fiduciary_visibility: Literal["full", "summary", "opaque"] = "summary"

    def check(self) -> None:
        """What no field can tell by itself."""
        currency = self.spending_currency
        for path, amount in self._amounts():
            money.minor_units(amount, currency, path)
        if any(it.currency not in (None, currency) for it in self.authorities):
            message = f"An authority names a currency other than the mandate's, {currency}."
            raise Invalid(message, "Grant a mandate for each currency.", path=["authorities"])
        start, end = self.effective_from, self.effective_until
        if start and end and end <= start:
            raise Invalid("The mandate ends before it starts.", path=["effective_until"])
        if self.period != "rolling" and self.period_duration_seconds != DAY:
            raise Invalid("A calendar period takes no `period_duration_seconds`.", path=["period"])

    def plain(self) -> dict[str, Any]:
        """As JSON, each amount with its currency's digits."""
        plain = self.model_dump(mode="json", include=set(Terms.model_fields))
        for path, amount in self._amounts():
            *place, name = path.split(".")
            holder = plain["authorities"][int(place[1])] if place else plain
            holder[name] = money.text(amount, self.spending_currency)
        return plain

    def _amounts(self) -> Iterator[tuple[str, Decimal]]:
        found = {name: getattr(self, name) for name in (*LIMITS, "escalation_threshold")}
        for number, it in enumerate(self.authorities):
            for name in ("max_amount", "requires_approval_above", "max_total_value"):
                found[f"authorities.{number}.{name}"] = getattr(it, name)
        return ((path, amount) for path, amount in found.items() if amount is not None)

    @property
    def levels(self) -> list[Level]:
        chain = self.escalation_policy.escalation_chain if self.escalation_policy else []
        return sorted(chain, key=lambda it: it.level) or [Level(target=PRINCIPAL)]

    @property
    def member_ids(self) -> list[str]:
        named = [*(it.target for it in self.levels), *(self.open_to or ())]
        return [it for it in named if it not in (PRINCIPAL, ADMINS)]

    @property
    def allows_on_timeout(self) -> bool:
        said = self.escalation_policy and self.escalation_policy.default_action
        return (said or self.escalation_default) == "allow_with_audit"


class Purchase(Exact):
    mandate_id: Id
    action: Name
    amount: Amount
    currency: Currency
    vendor: Name
    category: Name | None = None
    description: Remark | None = None
    constraints: dict[Constraint, Annotated[Name, BeforeValidator(_as_text)]] = Field(
        {}, max_length=20, description="A value for each that the authority constrains."
    )
    duration_seconds: int | None = Field(None, ge=1, le=36_500 * DAY, description="Of a contract.")
    total_value: Amount | None = Field(None, description="Of a contract, over its life.")
    hold_seconds: HoldSeconds | None = Field(None, description="To shorten the hold.")
    objection: Remark | None = Field(None, description="It is put to the person.")
    concern: Remark | None = Field(None, description="It flags the transaction, and stops nothing.")
    session_id: Id | None = Field(None, description="Its topic's constitution then applies too.")

    def plain(self) -> dict[str, Any]:
        """The exact terms, which a receipt states and an approval binds."""
        total = self.total_value
        terms = {
            "action": self.action,
            "amount": money.text(self.amount, self.currency),
            "currency": self.currency,
            "vendor": self.vendor,
            "category": self.category,
            "description": self.description,
            "constraints": self.constraints,
            "duration_seconds": self.duration_seconds,
            "total_value": total and money.text(total, self.currency),
        }
        return {name: it for name, it in terms.items() if it}
