from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from apps.core.paging import Page
from apps.core.payloads import Id, Name, read_time
from apps.core.text import single_line
from apps.recording.formats.conversation import Role

MAX_QUERY = 2000
MAX_LIMIT = 100

ResultKind = Literal["message", "title", "topic", "compaction"]


def _bound(days_on: int) -> BeforeValidator:
    def read(value: object) -> datetime:
        try:
            day = date.fromisoformat(value) + timedelta(days_on)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            return read_time(value)
        return datetime.combine(day, time(), UTC)

    return BeforeValidator(read)


class SearchQuery(BaseModel):
    q: Annotated[str, AfterValidator(single_line)] = Field(
        min_length=1,
        max_length=MAX_QUERY,
        description='Words or a whole question. A "quoted phrase" must occur.',
    )
    limit: int = Field(10, ge=1, le=MAX_LIMIT)
    cursor: str = Field(
        "", pattern=r"^[0-9]{0,4}$", description="The `next_cursor` of the previous page."
    )
    topic_id: Id | None = None
    session_id: Id | None = None
    role: Role | None = None
    model: Name | None = Field(None, description="A `base_model`, in any case.")
    kind: ResultKind | None = None
    since: Annotated[datetime, _bound(0)] | None = Field(
        None, description="From this time on, or from the start of this date in UTC."
    )
    until: Annotated[datetime, _bound(1)] | None = Field(
        None, description="Before this time, or up to the end of this date in UTC."
    )


class ResultRow(BaseModel):
    kind: ResultKind
    session_id: str
    session_title: str
    topic_id: str | None
    message_id: str | None
    compaction_id: str | None
    ordinal: int | None
    role: str | None
    base_model: str | None
    at: datetime = Field(description="When it was said, if known; otherwise when it was recorded.")
    snippet: str = Field(description="Plain text.")
    highlights: list[tuple[int, int]] = Field(
        description="Starts and ends in the snippet, in code points."
    )
    url: str = Field(description="Where the dashboard shows it.")


class Results(Page):
    results: list[ResultRow]
    complete: bool = Field(
        description="False if much is still to be indexed, or a phrase had too many candidates."
    )
