from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from apps.consent.protocol.fields import MOST, NAME
from apps.context.payloads import Exact
from apps.core.paging import Page
from apps.core.payloads import Id, Success, Time

FieldNames = Annotated[list[Annotated[str, Field(pattern=NAME)]], Field(max_length=MOST)]
Purpose = Annotated[str, Field(max_length=200)]
ReaderIds = Annotated[list[Id], Field(max_length=1000)]


class Described(BaseModel):
    model_config = ConfigDict(defer_build=True)


class NewConsent(Exact):
    party_id: Id
    profile_id: Id | None = Field(None, description="Needed when you have several.")
    fields: FieldNames = Field([], description="Those that need consent. See docs/sharing.md.")
    purpose: Purpose
    expires_at: Time | None = Field(None, description="A year from now, if it is a new consent.")


class NewReaders(Exact):
    reader_ids: ReaderIds | None = Field(None, description="Left out, all that wait.")


class ReaderRow(Described):
    id: str
    kind: Literal["login", "token"]
    name: str
    accepted: bool


class ConsentRow(Described):
    id: str
    party_id: str
    profile_id: str | None
    fields: list[str]
    purpose: str
    status: Literal["active", "expired", "withdrawn"]
    created_at: datetime
    expires_at: datetime
    withdrawn_at: datetime | None


class ConsentAnswer(Success, ConsentRow):
    readers: list[ReaderRow] = Field(description="A stakeholder's logins and tokens.")
    receipt: dict[str, Any] = Field(description="The latest. Aligned with ISO/IEC TS 27560.")


class ConsentPage(Page):
    consents: list[ConsentRow]


class ReceiptPage(Page):
    receipts: list[dict[str, Any]]


class Disclosed(Described):
    consent_id: str
    purpose: str
    expires_at: datetime
    public: dict[str, Any]
    preferences: dict[str, Any] = Field(description="The consented fields of the profile.")
    constraints: dict[str, bool]
    state: dict[str, Any] = Field(description="Consented live state. Never for an agent.")
    aggregates: dict[str, Any] = Field(description="Counts and trends, by field.")
    preference_meta: dict[str, Any] | None = Field(description="How sure `preferences` are.")
