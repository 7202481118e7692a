from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from apps.consent.payloads import Described, Disclosed
from apps.constitutions.protocol.documents import Style
from apps.context.protocol.protection import Protection
from apps.core.payloads import Id
from apps.messaging.api.answers import Restrained
from apps.search.payloads import MAX_QUERY, ResultRow

DEFAULT_BUDGET, MAX_BUDGET = 16_000, 1_000_000


class BriefQuery(BaseModel):
    session_id: Id | None = Field(
        None, description="Adds its memory and its topic's constitution. A session token has one."
    )
    purpose: str | None = Field(
        None, max_length=200, description="Else the newest consent is used."
    )
    q: str = Field("", max_length=MAX_QUERY, description="Adds what a search for it finds.")
    budget: int = Field(
        DEFAULT_BUDGET, ge=1, le=MAX_BUDGET, description="For `prompt`, in tokens of four bytes."
    )
    injection_format: Literal["header-delimited", "xml-tagged", "minimal"] = "header-delimited"

    @model_validator(mode="before")
    @classmethod
    def read_empty_as_absent(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: it for name, it in given.items() if it != ""}


class ActiveRule(Described):
    id: str
    rule: str
    weight: float
    exceptions: list[str]
    constitution: str


class BriefConstitution(Described):
    csm1: str | None
    token: str | None = Field(description="The multi-line CSM-1 token.")
    persona: str | None
    adherence: int | None
    constitutions: list[str]
    rules: list[ActiveRule] = Field(description="Weightiest first.")
    injection: str = Field(description="The text of the verified bundles.")
    problems: list[str] = Field(description="While there is one, every decision is `block`.")


class Guidance(Described):
    temperature: float
    safety_floor: float
    advice: str


class RecalledCompaction(Described):
    id: str
    session_id: str
    title: str = Field(description="Of the session.")
    created_at: datetime
    summary: str
    decisions: Any
    requirements: Any
    open_questions: Any
    warnings: Any
    timeline: Any
    artifacts: Any


class RecalledMessage(Described):
    id: str
    ordinal: int
    role: Literal["user", "assistant"]
    content: str


class FoundRow(ResultRow):
    content: str = Field(description="The whole text if it is short, otherwise the snippet.")


class BriefMemory(Described):
    session_id: str | None
    compaction: RecalledCompaction | None
    topic_compactions: list[RecalledCompaction] = Field(description="Newest first.")
    messages: list[RecalledMessage] = Field(description="Those in `prompt`, oldest first.")
    found: list[FoundRow] = Field(description="For `q`: those in `prompt`, the best first.")


class Budget(Described):
    limit: int
    used: int
    exceeded: bool = Field(description="The rules alone need more, and are never trimmed.")
    dropped: dict[str, int] = Field(description="How many entries `prompt` lacks, by section.")
    cut: str | None = Field(description="The section in which one entry was cut short.")


class Nothing(Described, extra="forbid"):
    pass


class BriefAnswer(Described):
    constitution: BriefConstitution
    context: Disclosed | Nothing = Field(description="Empty without a consent for the purpose.")
    protection_level: Protection
    guidance: Guidance
    style: Style
    memory: BriefMemory
    mandates: list[dict[str, Any]]
    restraint: Restrained = Field(description="It binds every decision and purchase.")
    torches: list[dict[str, Any]] = Field(description="From other agents. They are hearsay.")
    prompt: str = Field(description="All of this, as text for a system prompt.")
    budget: Budget
    warnings: list[str] = Field(description="What an agent’s token lacks the scope to be told.")
