from collections.abc import Sequence
from typing import Any

import orjson
from django.http import HttpResponseBase

from apps.core.api import Endpoint
from apps.core.errors import Unauthorised
from apps.core.sql import Database
from apps.tenants.actors import Actor
from apps.tenants.scope import scope
from apps.tokens import idempotency, rate_limit
from apps.tokens.authentication import Credential, authenticate, bearer_secret
from apps.tokens.models import Kind


class TokenEndpoint(Endpoint):
    """Authenticates, opens the tenant scope, authorises, counts, and honours Idempotency-Key."""

    token_kinds: Sequence[str] = (Kind.PERSONAL,)
    keeps_own_keys = False  # Its service remembers answers, so a key outlives the token.
    actor: Actor
    database: Database

    def respond(self, handler: Any, ids: dict[str, str]) -> HttpResponseBase:
        self.database = Database()
        credential = self.authenticate(bearer_secret(self.request), ids)
        if credential.kind not in self.token_kinds:
            raise Unauthorised(
                f"This route does not take a {credential.kind} token.",
                f"Use a {' or '.join(self.token_kinds)} token.",
            )
        self.actor = credential.actor
        with scope(self.actor.organisation_id):
            if handler.operation.scope:
                self.actor.require(handler.operation.scope)
            self.authorise(credential, ids)
            rate_limit.admit(credential.token_id)
            key = self.request.META.get("HTTP_IDEMPOTENCY_KEY")
            if key is None or self.request.method != "POST" or self.keeps_own_keys:
                return super().respond(handler, ids)
            return idempotency.once(
                self.database,
                credential,
                key=key,
                request=self.request.path.encode() + b"\n" + self.canonical_body(handler),
                subject_id=next(iter(ids.values()), credential.token_id),
                work=lambda: self.run(handler, ids),  # type: ignore[arg-type, return-value]
            )

    def authenticate(self, secret: str, ids: dict[str, str]) -> Credential:
        return authenticate(self.database, secret)

    def authorise(self, credential: Credential, ids: dict[str, str]) -> None:
        """Refuse here what a token may lose the right to, since a replay skips the handler."""

    def canonical_body(self, handler: Any) -> bytes:
        if handler.operation.body in (None, str):
            return self.text.encode()
        return orjson.dumps(self.json, option=orjson.OPT_SORT_KEYS)
