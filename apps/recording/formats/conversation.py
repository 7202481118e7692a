"""What every reader gives, whatever the text looked like."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from apps.core.errors import Refusal, TooLarge
from apps.core.text import warn

MAX_MESSAGES = 20_000
UNKNOWN = "unknown"

Role = Literal["user", "assistant", "system", "tool", "correction"]
Kind = Literal["text", "reasoning", "tool_call", "tool_result", "context", "unlabelled"]

# What the person typed and the answer that they read. Nothing else is given these roles.
VISIBLE_ROLES = ("user", "assistant")
ROLE_OF_KIND: dict[Kind, Role] = {
    "reasoning": "system",
    "context": "system",
    "tool_call": "tool",
    "tool_result": "tool",
}


@dataclass(slots=True)
class Turn:
    """A message before it is stored."""

    role: Role
    content: str
    kind: Kind = "text"
    provider: str = UNKNOWN
    base_model: str = UNKNOWN
    provider_timestamp: datetime | None = None
    source_id: str = ""
    metadata: dict[str, Any] | None = None


def aside(kind: Kind, content: str, **metadata: Any) -> Turn:
    """Reasoning, tool traffic or injected context."""
    known = {name: value for name, value in metadata.items() if value}
    return Turn(ROLE_OF_KIND[kind], content, kind, metadata=known or None)


@dataclass(slots=True)
class Conversation:
    turns: list[Turn] = field(default_factory=list)
    compactions: list[dict[str, Any]] = field(default_factory=list)
    title: str = ""
    blank_items: int = 0
    warnings: list[str] = field(default_factory=list)

    def add(self, turn: Turn) -> None:
        turn.content = turn.content.strip()
        if not turn.content:
            return
        if len(self.turns) == MAX_MESSAGES:
            raise too_many_messages()
        self.turns.append(turn)

    def warn(self, warning: str) -> None:
        warn(self.warnings, warning)


class Unparseable(Refusal):
    status = 422
    code = "UNPARSEABLE_PAYLOAD"
    retryable = True
    next_steps = (
        'Send {"messages": [{"role": "user", "content": "..."}]}, or a transcript with '
        "`### @user` and `### @assistant` headings.",
        "GET /api/v1/agent/schema/ingest has examples.",
    )

    def __init__(self, reason: str, *next_steps: str) -> None:
        super().__init__(f"Nothing was stored. {reason}", *next_steps, reason=reason)


def too_many_messages() -> TooLarge:
    return TooLarge(
        f"The text holds more than {MAX_MESSAGES:,} messages. Nothing was stored.",
        f"Split it into parts of at most {MAX_MESSAGES:,} messages, and send them in order.",
    )
