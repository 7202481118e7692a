"""The shapes of answers, for the OpenAPI document. Tests hold the real answers to them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from apps.core.paging import Page
from apps.core.payloads import Success
from apps.recording.formats.conversation import Kind, Role
from apps.recording.payloads import Mode
from apps.tokens.payloads import Status
from apps.tokens.services import Lifetime


class Ok(BaseModel):
    ok: Literal[True]
    warnings: list[str]


class Numbered(BaseModel):
    id: str
    ordinal: int


class TouchedSession(BaseModel):
    id: str
    title: str
    last_message_at: datetime


class Appended(Ok):
    messages: list[Numbered]
    session: TouchedSession


class LegacyNumbered(Numbered):
    session_id: str
    created_at: datetime


class LegacyAppended(Success):
    messages: list[LegacyNumbered]
    session: TouchedSession


class StoredCompaction(BaseModel):
    id: str
    session_id: str
    created_at: datetime


class Compacted(Ok):
    compaction: StoredCompaction


class Imported(BaseModel):
    messages: int
    compactions: int
    events: int
    duplicates_skipped: int


class Ingested(Ok):
    session_id: str
    notice: str
    imported: Imported
    ingested_as: Literal["messages", "compact", "mixed"]
    messages: list[Numbered]
    session: dict[str, Any]
    compaction: StoredCompaction | None = None


class Pasted(Ingested):
    success: Literal[True]
    skipped: int


class Counts(BaseModel):
    messages: int
    compactions: int


class DryRun(Ok):
    valid: Literal[True]
    would_import: Counts = Field(description="Everything that the text holds.")
    would_add: Counts = Field(description="The part of it that is not stored yet.")


class PublicMessage(Numbered):
    """What its owner saw before sharing it. Metadata may hold whole attached files."""

    position: int = Field(description="Its place in reading order.")
    role: Role
    kind: Kind
    content: str
    provider: str
    base_model: str
    provider_timestamp: datetime | None
    observed_at: datetime


class MessageRow(PublicMessage):
    source_id: str | None
    metadata: dict[str, Any] | None


class CompactionRow(BaseModel):
    id: str
    summary: str
    timeline: Any
    decisions: Any
    requirements: Any
    open_questions: Any
    artifacts: Any
    warnings: Any
    metadata: dict[str, Any] | None
    provider: str
    base_model: str
    automatic: bool = Field(description="Retinue made it. `metadata` says from what, and how.")
    outdated: bool = Field(description="A message was changed or deleted since it was written.")
    created_at: datetime


class Review(BaseModel):
    session_id: str
    message_count: int = Field(description="In the whole session.")
    messages: list[MessageRow]
    compactions: list[CompactionRow] = Field([], description="Oldest first. Not in pages.")
    next_after: int | None = Field(None, description="In pages: the next `after`; null at the end.")


class CompactionList(BaseModel):
    compactions: list[CompactionRow]


class CompactionPage(Page, CompactionList):
    pass


class PublicHeader(BaseModel):
    id: str
    title: str
    topic_title: str | None
    created_at: datetime
    last_message_at: datetime | None


class PublicSession(BaseModel):
    session: PublicHeader
    messages: list[PublicMessage]


class Discovery(BaseModel):
    protocol: Literal["personal-context-protocol"]
    version: str
    session_id: str
    auth: dict[str, str]
    routes: dict[str, str]
    schemas: dict[str, str]
    allowed_actions: dict[str, bool]
    limits: dict[str, int]
    recording_mode: Mode
    recording_guidance: str
    recording_url: str
    transcript_url: str
    instructions_url: str
    preferred_upload_format: str
    existing_message_count: int
    next_ordinal: int
    hint: str
    token_problem: str | None = Field(None, description="Why the token, if one came, won't work.")


class SchemaDocument(BaseModel, extra="allow"):
    title: str
    description: str
    project: str
    domain: str
    json_schema: dict[str, Any] = Field(alias="schema")
    endpoint: str
    auth: str


class TopicRow(BaseModel):
    id: str
    title: str
    description: str
    archived: bool
    shared: bool
    created_at: datetime


class TopicAnswer(Success, TopicRow):
    pass


class TopicList(BaseModel):
    topics: list[dict[str, Any]] = Field(description="Export rows, with `session_count`.")


class SessionRow(BaseModel):
    id: str
    topic_id: str | None
    title: str
    public: bool
    mode: Mode
    archived: bool
    message_count: int
    created_at: datetime
    updated_at: datetime
    last_message_at: datetime | None


class SessionAnswer(Success, SessionRow):
    pass


class SessionList(BaseModel):
    sessions: list[SessionRow]


class SessionDetail(BaseModel, extra="allow"):
    """The export row, with `topic_title`."""

    id: str
    title: str
    topic_title: str | None


class MessageExport(BaseModel):
    messages: list[dict[str, Any]] = Field(description="Export rows, in reading order.")


class EventExport(BaseModel):
    events: list[dict[str, Any]] = Field(description="Export rows, oldest first.")


class Edited(Success):
    id: str
    content: str


class DeletedMessages(Success):
    deleted: int


class EmptiedTrash(Success):
    sessions_deleted: int
    topics_deleted: int


class SessionTokenRow(BaseModel):
    id: str
    name: str
    can_rename_session: bool
    status: Status
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class SessionTokenList(BaseModel):
    tokens: list[SessionTokenRow]


class MintedSessionToken(Success, SessionTokenRow):
    token: str
    access_token: str = Field(description="The same as `token`. Shown once.")
    session_id: str
    recording_url: str
    recording_mode: Mode
    expires_in: Lifetime
    instruction: str
    import_instruction: str
    export_instruction: str
    minimal_instruction: str


class Export(BaseModel):
    export_version: str
    exported_at: datetime
    app_instance: dict[str, Any]
    topics: list[dict[str, Any]]
    sessions: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    compactions: list[dict[str, Any]]
    session_tokens: list[dict[str, Any]]
    events: list[dict[str, Any]]
