import secrets
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from apps.context.payloads import Exact, Label, Line, Share, one_of, problem
from apps.context.payloads.profiles import Date
from apps.context.protocol import relational
from apps.context.protocol.relational import CODES, Norm, Reading, SelfReport
from apps.core.payloads import Id
from apps.core.text import timestamp

MAX_NORMS = 50


class ReadingBody(Exact):
    value: float = Field(ge=1, le=9)
    uncertain: bool
    label: Line | None = None
    trend: relational.Trend | None = None


class SelfReportBody(Exact):
    dimensions: dict[Annotated[str, one_of(CODES)], ReadingBody] = Field(
        {}, description="They may also stand at the top, as in VCP's `ai_self_model`."
    )
    notation: str | None = Field(None, max_length=500, description="Such as `V:7 G:8? TF:9`.")
    scaffold_type: relational.Scaffold = "interiora"
    scaffold_version: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def gather_dimensions(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "dimensions" in given:
            return given
        own = {key: it for key, it in given.items() if key in cls.model_fields}
        return {**own, "dimensions": {key: it for key, it in given.items() if key not in own}}

    @model_validator(mode="after")
    def take_one_form(self) -> Self:
        if bool(self.dimensions) == bool(self.notation):
            raise problem("Send either dimensions or their notation")
        return self

    def report(self, now: datetime) -> SelfReport:
        readings = relational.read_notation(self.notation or "", self.scaffold_version)
        readings |= {name: Reading(**it.model_dump()) for name, it in self.dimensions.items()}
        return SelfReport(readings, now, self.scaffold_type, self.scaffold_version)


class NewNorm(Exact):
    description: Line
    uncertainty: Share = 0

    def norm(self, now: datetime) -> Norm:
        defaults: dict[str, Any] = {
            "norm_id": f"norm-{secrets.token_hex(8)}",
            "origin": "human",
            "established_date": timestamp(now),
        }
        return Norm(**defaults | self.model_dump(exclude_none=True))


class NormBody(NewNorm):
    norm_id: Id | None = None
    origin: relational.NormOrigin = "human"
    established_date: Date | None = None
    last_exercised: Date | None = None
    active: bool = True


class RelationshipChange(Exact):
    standing: relational.Standing | None = None
    established_norms: list[NormBody] | None = Field(None, max_length=MAX_NORMS)


class Handoff(Exact):
    gift: str | None = Field(None, max_length=2000, description="For the next session.")
    session_id: Label | None = Field(None, description="Of the one that ends, for the lineage.")
