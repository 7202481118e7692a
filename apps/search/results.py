from dataclasses import dataclass, field
from datetime import datetime

from apps.search import passages
from apps.search.payloads import ResultKind


@dataclass
class Result:
    kind: ResultKind
    session_id: str
    at: datetime
    text: str
    weight: float  # Of the clauses that it meets.
    message_id: str | None = None
    compaction_id: str | None = None
    ordinal: int | None = None
    role: str | None = None
    base_model: str | None = None
    session_title: str = ""
    topic_id: str | None = None
    excerpt: passages.Snippet = field(default_factory=lambda: passages.Snippet("", []))

    @property
    def snippet(self) -> str:
        return self.excerpt.text

    @property
    def highlights(self) -> list[tuple[int, int]]:
        return self.excerpt.highlights

    @property
    def url(self) -> str:
        place = f"&message={self.message_id}" if self.message_id else ""
        place = f"&compaction={self.compaction_id}" if self.compaction_id else place
        return f"/dashboard?session={self.session_id}{place}"
