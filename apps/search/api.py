from apps.core.api import Answer, Operation
from apps.core.errors import NotFound
from apps.core.payloads import row
from apps.search import services
from apps.search.payloads import ResultRow, Results, SearchQuery
from apps.tokens import scopes
from apps.tokens.authentication import Credential, authenticate, lookup
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.models import Kind

TOKEN_WITH_BINDING = lookup(
    columns=", binding.session_id",
    joins="LEFT JOIN recording_sessiontoken binding ON binding.token_id = token.id",
)


class Search(TokenEndpoint):
    token_kinds = (Kind.PERSONAL, Kind.SESSION, Kind.PARTY)
    bound_to: str | None

    def authenticate(self, secret: str, ids: dict[str, str]) -> Credential:
        return authenticate(self.database, secret, TOKEN_WITH_BINDING)

    def authorise(self, credential: Credential, ids: dict[str, str]) -> None:
        (self.bound_to,) = credential.facts
        if credential.kind == Kind.SESSION and not self.bound_to:
            raise NotFound("session")

    @Operation(name="search", query=SearchQuery, answer=Results, scope=scopes.READ)
    def get(self, query: SearchQuery) -> Answer:
        """Messages, titles and compactions that the token may read, the best first."""
        found = services.search(self.actor, query, bound_to=self.bound_to)
        return {**found._asdict(), "results": [row(ResultRow, it) for it in found.results]}
