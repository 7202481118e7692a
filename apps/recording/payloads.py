"""Request bodies. The same models validate, and give the JSON Schemas and the OpenAPI document."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

from apps.core import jsontext
from apps.core.payloads import Id, Name, Payload, Time, utf16_limit
from apps.recording.formats.conversation import UNKNOWN, VISIBLE_ROLES, Kind, Role, Turn
from apps.tokens.services import Lifetime

MAX_MESSAGES_PER_REQUEST = 50
MAX_CONTENT = 100_000
MAX_SESSION_TITLE = 200
MAX_DESCRIPTION = 500
MAX_TOPIC_TITLE = 100
MAX_JSON_BYTES = 1_000_000
MAX_PAGE = 1000


def _not_blank(text: str) -> str:
    if not text.strip():
        raise PydanticCustomError("string_too_short", "String should not be blank")
    return text


def _small_json(value: Any) -> Any:
    if len(jsontext.dumps(value)) > MAX_JSON_BYTES:
        raise PydanticCustomError("too_long", f"Value should be at most {MAX_JSON_BYTES} bytes")
    return value


Content = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_CONTENT), utf16_limit(MAX_CONTENT)
]
Title = Annotated[
    str, StringConstraints(max_length=MAX_SESSION_TITLE), utf16_limit(MAX_SESSION_TITLE)
]
Description = Annotated[
    str, StringConstraints(max_length=MAX_DESCRIPTION), utf16_limit(MAX_DESCRIPTION)
]
NotBlank = AfterValidator(_not_blank)
AnyJson = Annotated[Any, AfterValidator(_small_json)]
Metadata = Annotated[dict[str, Any], AfterValidator(_small_json)]
Mode = Literal["wild", "exact"]


class NewMessage(Payload):
    role: Role
    content: Content
    provider: Name = UNKNOWN
    base_model: Name = UNKNOWN
    provider_timestamp: Time | None = Field(None, description="When it was said.")
    kind: Kind = Field("text", description="Any but `text` needs the role `tool` or `system`.")
    source_id: str = Field("", max_length=255, description="Its id where it came from.")
    metadata: Metadata | None = None

    def turn(self) -> Turn:
        return Turn(**self.__dict__)

    @model_validator(mode="after")
    def keep_asides_apart(self) -> Self:
        if self.kind not in ("text", "unlabelled") and self.role in VISIBLE_ROLES:
            raise PydanticCustomError("role", "This kind needs the role `tool` or `system`")
        return self


class NewMessages(Payload):
    messages: list[NewMessage] = Field(min_length=1, max_length=MAX_MESSAGES_PER_REQUEST)
    suggested_session_title: Title = ""


class NewCompaction(Payload):
    summary: Annotated[Content, NotBlank]
    timeline: AnyJson = None
    decisions: AnyJson = None
    requirements: AnyJson = None
    open_questions: AnyJson = None
    artifacts: AnyJson = None
    warnings: AnyJson = None
    provider: Name = UNKNOWN
    base_model: Name = UNKNOWN
    metadata: Metadata | None = None


class IngestedParts(Payload):
    """What ingest read, held to the limits of the other two routes."""

    messages: list[NewMessage]
    compactions: list[NewCompaction] = Field(max_length=100)


class ReviewQuery(BaseModel):
    after: int | None = Field(None, ge=0, lt=2**31, description="Only ordinals above this.")
    limit: int | None = Field(
        None, ge=1, le=MAX_PAGE, description="100 when only `after` is given."
    )


class ResolveQuery(BaseModel):
    url: str = Field("", description="Any URL or path that contains `/r/<session id>`.")


class DiscoveryQuery(BaseModel):
    format: Literal["json", "md", "markdown", "html"] | None = None


class NewTopic(Payload):
    title: Name = ""
    description: Description = ""


class TopicTitle(Payload):
    title: Annotated[Name, NotBlank]


class Archive(Payload):
    archived: bool = True


class Changes(Payload):
    """Fields left out stay as they are."""

    @model_validator(mode="after")
    def require_a_change(self) -> Self:
        if not self.model_fields_set:
            names = ", ".join(type(self).model_fields)
            raise PydanticCustomError("missing", f"Give at least one of {names}")
        return self

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class TopicChanges(Changes):
    title: Annotated[Name, NotBlank] = ""
    description: Description = ""
    archived: bool = False
    shared: bool = Field(False, description="Lets the organisation's people read its sessions.")


class NewTopicSession(Payload):
    title: Title = ""
    mode: Mode = "wild"


class NewSession(NewTopicSession):
    topic_id: Id | None = None


class SessionChanges(Changes):
    title: Annotated[Title, NotBlank] = ""
    topic_id: Id | None = None
    archived: bool = False
    public: bool = False
    mode: Mode = "wild"


class MessageEdit(Payload):
    content: Content


class MessageIds(Payload):
    message_ids: list[Id] = Field(min_length=1, max_length=1000)


class NewSessionToken(Payload):
    name: Name = ""
    can_rename_session: bool = False
    expires_in: Lifetime = "7d"
    agent_id: Id | None = Field(
        None, description="The token then gets that agent's context and constitution."
    )


class TokenId(Payload):
    token_id: Id


class SessionTokenChanges(TokenId):
    name: Annotated[Name, NotBlank] = ""
    revoke: bool = False

    @model_validator(mode="after")
    def require_a_change(self) -> Self:
        if not self.name and not self.revoke:
            raise PydanticCustomError("missing", "Give `name`, or `revoke: true`")
        return self
