from apps.core.api import Answer, Operation
from apps.core.http import base_url
from apps.core.payloads import Deleted
from apps.recording import payloads
from apps.recording.access import access_session
from apps.recording.api import answers
from apps.recording.prompts import prompts, recording_url
from apps.recording.services import session_tokens
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.models import Token
from apps.tokens.payloads import Revoked, token_row
from apps.tokens.scopes import RENAME, TOKENS


def _row(token: Token) -> Answer:
    fields = token_row(token)
    return {**fields, "can_rename_session": RENAME in fields["scopes"]}


class SessionTokens(TokenEndpoint):
    @Operation(name="list_session_tokens", answer=answers.SessionTokenList, scope=TOKENS)
    def get(self, session_id: str) -> Answer:
        """Newest first."""
        found = session_tokens.of_session(access_session(self.actor, session_id))
        return {"tokens": [_row(token) for token in found]}

    @Operation(
        name="mint_session_token",
        body=payloads.NewSessionToken,
        answer=answers.MintedSessionToken,
        scope=TOKENS,
    )
    def post(self, session_id: str, body: payloads.NewSessionToken) -> Answer:
        """The three prompts are for the same token, and give the same rights."""
        url = recording_url(base_url(self.request), session_id)
        session, (token, secret) = session_tokens.mint(self.actor, session_id, **dict(body))
        return {
            "success": True,
            **_row(token),
            "token": secret,
            "access_token": secret,
            "session_id": session.id,
            "recording_url": url,
            "recording_mode": session.mode,
            "expires_in": body.expires_in,
            **prompts(url, secret, session.mode),
        }

    @Operation(
        name="update_session_token", body=payloads.SessionTokenChanges, answer=Revoked, scope=TOKENS
    )
    def patch(self, session_id: str, body: payloads.SessionTokenChanges) -> Answer:
        token = session_tokens.update(self.actor, session_id, **dict(body))
        return {"success": True, "id": token.id, "revoked": token.revoked_at is not None}

    @Operation(name="delete_session_token", body=payloads.TokenId, answer=Deleted, scope=TOKENS)
    def delete(self, session_id: str, body: payloads.TokenId) -> Answer:
        session_tokens.delete(self.actor, session_id, body.token_id)
        return {"success": True, "id": body.token_id, "deleted": True}
