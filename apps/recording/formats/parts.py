"""The typed parts of OpenAI's and Anthropic's messages: text, reasoning, tools, attachments."""

from typing import Any

from apps.core import jsontext
from apps.recording.formats.conversation import Conversation, Turn, aside

Part = dict[str, Any]

TEXT_TYPES = ("text", "input_text", "output_text", "refusal", "summary_text", "reasoning_text")
ATTACHMENT_WORDS = ("image", "file", "audio", "video", "document", "screenshot")


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else jsontext.dumps(value).decode()


def first(item: Part, *names: str) -> Any:
    return next((item[name] for name in names if item.get(name) is not None), None)


def type_of(value: Any) -> str:
    kind = value.get("type") if isinstance(value, dict) else None
    return kind.strip().lower() if isinstance(kind, str) else ""


def as_parts(content: Any) -> list[Part]:
    """Content that is not made of typed parts is one text, in JSON if need be."""
    if type_of(content) in (*TEXT_TYPES, "computer_screenshot"):
        return [content]
    if isinstance(content, list) and (not content or any(map(_is_part, content))):
        return [part if type_of(part) else _typed(part) for part in content]
    return [_text_part(content)]


def _is_part(value: Any) -> bool:
    return bool(type_of(value)) or (isinstance(value, dict) and list(value) == ["text"])


def _typed(value: Any) -> Part:
    if _is_part(value):
        return _text_part(value["text"])
    return {**value, "type": "untyped"} if isinstance(value, dict) else _text_part(value)


def _text_part(value: Any) -> Part:
    return {"type": "text", "text": value}


def text_of(part: Part) -> str | None:
    if type_of(part) not in TEXT_TYPES:
        return None
    text = first(part, "text", "refusal")
    is_annotated = isinstance(text, dict) and text.keys() == {"value", "annotations"}
    return as_text(text["value"] if is_annotated else text)


def join(texts: list[str]) -> str:
    """Parts may be cut in mid-sentence, around citations; otherwise they are paragraphs."""
    pieces: list[str] = []
    for text in filter(None, texts):
        if pieces and not (pieces[-1][-1].isspace() or text[0].isspace() or text[0] in ".,;:!?"):
            pieces.append("\n\n")
        pieces.append(text)
    return "".join(pieces)


def attachment(part: Part, conversation: Conversation) -> Part | None:
    word = next((word for word in ATTACHMENT_WORDS if word in type_of(part).split("_")), None)
    if word is None or is_aside(part):
        return None
    inner = first(part, part["type"], "source", "image_url")
    facts = {**part, **inner} if isinstance(inner, dict) else {**part, "url": inner}
    url = as_text(first(facts, "url", "file_url"))
    described = {
        "title": as_text(first(facts, "title", "filename", "file_id")) or word,
        "media_type": as_text(facts.get("media_type")),
        "download_url": "" if url.startswith("data:") else url,
    }
    if facts["type"] == "text":
        described["text"] = as_text(facts.get("data"))
    elif url.startswith("data:") or first(facts, "data", "file_data"):
        conversation.warn("Files embedded in the messages are named, but their bytes are not kept.")
    return {name: value for name, value in described.items() if value}


def is_aside(part: Part) -> bool:
    endings = ("thinking", "reasoning", "tool_use", "_call", "_call_output", "tool_result")
    return type_of(part).endswith(endings)


def as_aside(part: Part, conversation: Conversation) -> Turn:
    """A part that was not said aloud. One of a type that we do not know is kept as context."""
    kind = type_of(part)
    if kind.endswith(("thinking", "reasoning")):
        pieces = [part.get(name) for name in ("thinking", "summary", "content", "text")]
        return aside("reasoning", join([_flat(piece, conversation) for piece in pieces]))
    if kind.endswith(("_call_output", "tool_result")):
        return aside(
            "tool_result",
            _flat(first(part, "output", "content"), conversation).strip() or "[no output]",
            call_id=first(part, "call_id", "tool_use_id"),
            is_error=part.get("is_error"),
        )
    return tool_call(part) if is_aside(part) else aside("context", as_text(part))


def as_asides(item: Part, conversation: Conversation) -> list[Turn]:
    """An item without a speaker. The call of a tool that the vendor runs holds its result too."""
    turns = [as_aside(item, conversation)]
    if turns[0].kind == "tool_call" and (
        output := first(item, "output", "outputs", "results", "error")
    ):
        result = {"type": "tool_result", "output": output, "call_id": first(item, "call_id", "id")}
        turns.append(as_aside(result, conversation))
    return turns


def tool_call(call: Any) -> Turn:
    if not isinstance(call, dict):
        return aside("tool_call", as_text(call))
    inner = first(call, "function", "custom")
    facts = inner if isinstance(inner, dict) else call
    name = as_text(first(facts, "name", "type"))
    arguments = as_text(first(facts, "arguments", "input", "action", "args", "queries", "code"))
    return aside(
        "tool_call", f"{name}({arguments})", name=name, call_id=first(call, "call_id", "id")
    )


def _flat(content: Any, conversation: Conversation) -> str:
    texts = []
    for part in as_parts(content):
        text = text_of(part)
        if text is None:
            attached = attachment(part, conversation)
            text = placeholder([attached]) if attached else as_text(part)
        texts.append(text)
    return join(texts)


def placeholder(attachments: list[Any]) -> str:
    titles = [item.get("title") if isinstance(item, dict) else None for item in attachments]
    return " ".join(f"[Attachment: {as_text(title) or 'file'}]" for title in titles)
