from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from apps.core.paging import Page
from apps.core.payloads import Name, Payload, Success


class Me(BaseModel):
    id: str = Field(description="The member's id.")
    email: str
    organisation: str = Field(description="The organisation's slug.")
    organisation_id: str
    role: Literal["admin", "member"]


class SetupStatus(BaseModel):
    initialized: bool
    version: str
    needs_migration: bool
    env_admin_token_configured: bool


class NewParty(Payload):
    name: Name
    kind: str = Field(
        pattern=r"^[a-z][a-z0-9_-]{0,49}$",
        description="`agent`, or a kind of stakeholder, such as `platform`, `coach` or `manager`.",
    )
    manifest: dict[str, Any] = {}


class PartyRow(BaseModel):
    id: str
    name: str
    kind: str
    manifest: dict[str, Any]
    created_at: datetime


class PartyAnswer(Success, PartyRow):
    pass


class PartyPage(Page):
    parties: list[PartyRow]
