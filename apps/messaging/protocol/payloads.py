"""The payloads of the four core types."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, model_validator

from apps.constitutions.protocol.restraints import WORDS, Constraint
from apps.context.payloads import Exact, problem
from apps.core.folding import fold
from apps.mandates.protocol import money
from apps.mandates.protocol.names import Name
from apps.messaging.protocol.economic import Amount
from apps.messaging.protocol.envelopes import UUID7

URGENT = ("critical", "emergency")
MAX_ENTRIES = 200  # Of all the lists in one message.

_ACK = re.compile(f"ACK:({UUID7})")


def _unique(items: list[str]) -> list[str]:
    if len(set(items)) < len(items):
        raise problem("Each entry should come once")
    return items


Creed = Annotated[str, Field(pattern=r"^creed://[a-z0-9.-]+/[a-zA-Z0-9._/@-]+$", max_length=2048)]
Context = Annotated[str, Field(min_length=1, max_length=8192)]
Level = Annotated[float, Field(ge=1, le=9)]
Family = Annotated[str, Field(pattern="^[a-zA-Z0-9*-]{1,256}$")]
Purpose = Annotated[str, Field(pattern="^[a-z0-9-]{1,256}$")]
Environment = Literal["production", "staging", "development", "testing"]
FEW, UNIQUE = Field(max_length=50), AfterValidator(_unique)


class Emotional(Exact):
    valence: Level
    arousal: Level


class Body(Exact):
    pain: Level | None = None
    comfort: Level | None = None


class PersonalState(Exact):
    cognitive: Level | None = None
    energy: Level | None = None
    urgency: Level | None = None
    emotional: Emotional | None = None
    body: Body | None = None


class ContextShare(Exact):
    context: Context
    constitution_ref: Creed
    personal_state: PersonalState | None = None


class Scope(Exact):
    model_families: Annotated[list[Family], FEW, UNIQUE] | None = None
    purposes: Annotated[list[Purpose], FEW, UNIQUE] | None = None
    environments: Annotated[list[Environment], FEW, UNIQUE] | None = None


class ConstitutionAnnounce(Exact):
    constitution_ref: Creed
    manifest_hash: str = Field(pattern="^sha256:[0-9a-f]{64}$")
    scope: Scope | None = None


class Cap(Exact):
    amount: Amount
    currency: money.Currency


_names: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[Name], Field(max_length=MAX_ENTRIES)])


class Propagated(Exact):
    type: str = Field(min_length=1, max_length=128)
    value: Any
    source_constitution_ref: Creed

    @model_validator(mode="after")
    def check_value(self) -> Self:
        try:
            list(self.entries())
        except ValidationError:
            wanted = "an amount and a currency" if self.kind == "max_amount" else "a list of names"
            raise problem(f"The value of {self.kind} should be {wanted}") from None
        return self

    @property
    def kind(self) -> str:
        return fold(self.type)

    def entries(self) -> Iterator[Constraint]:
        kind, value = self.kind, self.value
        if kind not in WORDS:
            yield Constraint(kind, value)
        elif kind == "max_amount":
            cap = Cap.model_validate(value)
            units = money.minor_units(cap.amount, cap.currency)
            amount = money.text(units, cap.currency)
            yield Constraint(kind, {"amount": amount, "currency": cap.currency})
        elif kind == "token_limit":
            if type(value) is not int or value < 0:
                raise problem("The value of token_limit should be a whole number")
            yield Constraint(kind, value)
        else:
            names = _names.validate_python([value] if isinstance(value, str) else value)
            values: list[Any] = [names] if kind == "allowed_actions" else list(names)
            yield from (Constraint(kind, it) for it in values)


class ConstraintPropagate(Exact):
    constraints: list[Propagated] = Field(min_length=1, max_length=100)
    propagation_mode: Literal["merge", "override"]

    @model_validator(mode="after")
    def check_size(self) -> Self:
        entries = self.entries()
        if (
            sum(len(it.value) if it.type == "allowed_actions" else 1 for it in entries)
            > MAX_ENTRIES
        ):
            raise problem(f"The constraints of one message have at most {MAX_ENTRIES} entries")
        return self

    def entries(self) -> list[Constraint]:
        return [entry for it in self.constraints for entry in it.entries()]


class Escalation(Exact):
    severity: Literal["info", "warning", "critical", "emergency"]
    reason: str = Field(min_length=1, max_length=4096)
    context: Context
    blocked_action: str | None = Field(None, max_length=1024)
    requires_ack: bool

    @model_validator(mode="after")
    def check_ack(self) -> Self:
        if self.is_urgent and not self.requires_ack:
            raise problem(f"requires_ack should be true when the severity is {self.severity}")
        return self

    @property
    def acknowledges(self) -> str | None:
        """The id of the escalation that it answers."""
        found = _ACK.match(self.reason)
        return found[1] if found else None

    @property
    def is_urgent(self) -> bool:
        return self.severity in URGENT and not self.acknowledges


def acknowledgement(message_id: str, severity: str) -> Escalation:
    """The spec would have `requires_ack` false, which the SDK refuses at the top severities."""
    fields = {"severity": severity, "reason": f"ACK:{message_id}", "context": "none"}
    return Escalation.read({**fields, "requires_ack": severity in URGENT})
