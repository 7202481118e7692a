from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from apps.core.paging import Page
from apps.core.payloads import Name, Payload, Success, row
from apps.tenants.actors import EVERY_SCOPE
from apps.tokens.models import Token
from apps.tokens.services import Lifetime, Minted

Status = Literal["active", "expired", "revoked"]


class NewPersonalToken(Payload):
    name: Name = ""
    scopes: list[str] = Field([EVERY_SCOPE], min_length=1, max_length=50)
    expires_in: Lifetime = "never"


class TokenRow(BaseModel):
    id: str
    kind: Literal["personal", "session", "party"]
    name: str
    scopes: list[str]
    party_id: str | None
    status: Status
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class TokenPage(Page):
    tokens: list[TokenRow]


class Revoked(Success):
    id: str
    revoked: bool


class MintedAnswer(Success, TokenRow):
    access_token: str = Field(description="Shown once.")


class NewAdminToken(Payload):
    new_token: str


class AdminTokenAnswer(Success):
    message: str


class AuthCheck(Success):
    user_id: Literal["admin"]
    env_admin_token_configured: bool
    ui_token_source: Literal["env", "user", "deploy"] | None


def token_row(token: Token) -> dict[str, Any]:
    return {**row(TokenRow, token), "scopes": token.scopes.split()}


def minted_answer(minted: Minted) -> dict[str, Any]:
    return {"success": True, **token_row(minted.token), "access_token": minted.secret}
