import json
from typing import Any

from django.utils.functional import cached_property

from apps.core import jsontext
from apps.core.errors import TooLarge
from apps.recording.api.asking import AskingEndpoint
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.models import Kind

MAX_BODY_LENGTH = 256 * 1024


class MoneyEndpoint(TokenEndpoint):
    """A JSON number is read as a decimal, and never passes through a float."""

    @cached_property
    def json(self) -> Any:
        if len(self.text) > MAX_BODY_LENGTH:
            raise TooLarge(
                f"This request has at most {MAX_BODY_LENGTH:,} characters.", "Shorten it."
            )
        return jsontext.loads(self.text, self.warnings, decimals=True) if self.text.strip() else {}

    def canonical_body(self, handler: Any) -> bytes:
        return json.dumps(self.json, sort_keys=True, default=str).encode()


class SpenderEndpoint(MoneyEndpoint, AskingEndpoint):
    token_kinds = (Kind.PARTY,)  # type: ignore[assignment]
