"""JSON payloads: PCP's own, and the message arrays of OpenAI and Anthropic."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from apps.core.payloads import read_time
from apps.recording.formats import parts
from apps.recording.formats.conversation import (
    MAX_MESSAGES,
    UNKNOWN,
    Conversation,
    Turn,
    Unparseable,
    too_many_messages,
)
from apps.recording.formats.parts import Part, as_text, first
from apps.recording.formats.speakers import spoken

COMPACTION_KEYS = (
    *("summary", "timeline", "decisions", "requirements", "open_questions", "artifacts"),
    *("warnings", "provider", "base_model"),
)
ROLE_KEYS = ("role", "speaker", "sender", "author", "from")
CONTENT_KEYS = ("content", "text", "message", "value")
TIME_KEYS = ("provider_timestamp", "created_at", "timestamp", "create_time", "observed_at")
NAMING_KEYS = ("name", "agent_name", "content_type")
ARCHIVES = {
    "mapping": "a ChatGPT export",
    "chat_messages": "a Claude export",
    "conversations": "a ShareGPT file",
    "chat": "an Open WebUI export",
    "safeHtmlItem": "a Gemini export",
    "sessionId": "a Claude Code log",
    "payload": "a Codex log",
}


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value and any(k in value for k in CONTENT_KEYS)


def is_payload(value: Any) -> bool:
    """Whether JSON found in prose is a conversation, rather than something talked about."""
    if isinstance(value, list):
        return any(map(is_message, value))
    return isinstance(value, dict) and (
        isinstance(value.get("messages"), list)
        or first(value, "compaction", "summary") is not None
        or (isinstance(value.get("input"), list) and is_payload(value["input"]))
    )


def read(value: Any, conversation: Conversation) -> None:
    if isinstance(value, str):
        read_compaction(value, conversation)
    elif isinstance(value, list) or is_message(value):
        _read_items(value if isinstance(value, list) else [value], {}, conversation)
    elif isinstance(value, dict):
        _read_object(value, conversation)


def read_compaction(value: Any, conversation: Conversation) -> None:
    if isinstance(value, str):
        value = {"summary": value}
    if not isinstance(value, dict) or not any(key in value for key in COMPACTION_KEYS):
        raise Unparseable("The compaction has no `summary`.", 'Send {"summary": "..."}.')
    conversation.compactions.append({key: it for key, it in value.items() if it is not None})


def _read_object(payload: Part, conversation: Conversation) -> None:
    items = payload.get("messages")
    if items is None:
        items = [*_listed(payload.get("input")), *_listed(payload.get("output"))]
    elif not isinstance(items, list):
        raise Unparseable("`messages` is not a list.")
    if items:
        # An agent's own wrapper may use `instructions` for something else.
        prompt = payload.get("system" if "messages" in payload else "instructions")
        if prompt:
            _read_items([{"role": "system", "content": prompt}], payload, conversation)
        _read_items(items, payload, conversation)
    if payload.get("compaction"):
        read_compaction(payload["compaction"], conversation)
    elif not items and "summary" in payload:
        read_compaction({key: payload.get(key) for key in COMPACTION_KEYS}, conversation)
    elif not items and "messages" not in payload:
        raise _unknown_shape(payload, "The JSON has no `messages`, `compaction` or `summary`.")
    elif "summary" in payload:
        conversation.warn("`summary` beside messages is ignored. Put it under `compaction`.")
    title = first(payload, "suggested_session_title", "session_title")
    # Agents copy "optional: a short title" from examples.
    if isinstance(title, str) and title.lower().replace(":", " ").split()[:1] != ["optional"]:
        conversation.title = title


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _read_items(items: list[Any], defaults: Part, conversation: Conversation) -> None:
    if len(items) > MAX_MESSAGES:
        raise too_many_messages()
    for number, item in enumerate(items, 1):
        place = f"Message {number}"
        if isinstance(item, list):
            raise Unparseable(f"{place} is a list, not a message.")
        if not isinstance(item, dict):
            item = {"role": "user", "content": item}
        if "role" not in item and parts.is_aside(item):
            turns = [parts.as_aside(item, conversation)]
        else:
            turns = _message_turns(item, place, conversation)
            if not any(turn.content.strip() for turn in turns):
                conversation.blank_items += 1
                conversation.warn("Messages without text were skipped.")
        for index, turn in enumerate(turns):
            _describe(turn, item, defaults, index if len(turns) > 1 else None)
            conversation.add(turn)


def _message_turns(item: Part, place: str, conversation: Conversation) -> list[Turn]:
    speaker = first(item, *ROLE_KEYS)
    carried = (*CONTENT_KEYS, "tool_calls", "function_call", "refusal", "attachments")
    if not any(key in item for key in carried) and (speaker is None or len(item) > 1):
        raise _unknown_shape(item, f"{place} has no `content`.")
    if speaker is None:
        conversation.warn("Messages without a role were stored as the user's.")
    said = spoken("user" if speaker is None else speaker, "", place)
    turns = []
    if thinking := first(item, "reasoning_content", "reasoning"):
        turns.append(parts.as_aside({"type": "thinking", "thinking": thinking}, conversation))
    texts: list[str] = []
    attachments = list(_listed(item.get("attachments")))
    position = None
    for part in parts.as_parts(first(item, *CONTENT_KEYS)):
        if (text := parts.text_of(part)) is not None:
            texts.append(text)
            position = len(turns) if position is None else position
        elif attached := parts.attachment(part, conversation):
            attachments.append(attached)
        else:
            turns.append(parts.as_aside(part, conversation))
    said.content = parts.join([*texts, as_text(item.get("refusal"))]).strip()
    said.content = said.content or parts.placeholder(attachments)
    facts = {"attachments": attachments, "call_id": item.get("tool_call_id")}
    facts |= {key: item.get(key) for key in NAMING_KEYS}
    given = item.get("metadata")
    own = given if isinstance(given, dict) else {"metadata": given} if given else {}
    said.metadata = {**own, **{key: fact for key, fact in facts.items() if fact}} or None
    turns.insert(len(turns) if position is None else position, said)
    calls = [*_listed(item.get("tool_calls")), *_listed(item.get("function_call"))]
    return [*turns, *map(parts.tool_call, calls)]


def _describe(turn: Turn, item: Part, defaults: Part, index: int | None) -> None:
    """`index` tells apart the turns that came from one item."""
    by_model = turn.role == "assistant" or turn.kind in ("reasoning", "tool_call")
    facts = [item, defaults] if by_model else [item]
    turn.provider = _name(facts, "provider")
    turn.base_model = _name(facts, "base_model", "model")
    source_id = as_text(item.get("source_id") or item.get("id"))
    if source_id.isdecimal() and not item.get("source_id"):
        # A counter starts again in the next payload, so it identifies nothing.
        turn.metadata = {**(turn.metadata or {}), "id": item["id"]}
    elif source_id:
        is_main = index is None or turn.kind == "text"
        turn.source_id = source_id if is_main else f"{source_id}#{index}"
    if (time := first(item, *TIME_KEYS)) is not None:
        turn.provider_timestamp = original_time(time)
        if turn.provider_timestamp is None:
            turn.metadata = {**(turn.metadata or {}), "local_time": time}


def _name(sources: list[Part], *keys: str) -> str:
    names = (as_text(first(source, *keys)).strip() for source in sources)
    return next(filter(None, names), UNKNOWN)


def original_time(value: Any) -> datetime | None:
    """ISO 8601 with a zone, or Unix seconds or milliseconds. Anything else stays unknown."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            return read_time(value)
        if isinstance(value, (int, float)) and value > 1e8:  # Less is an offset, not a date.
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    return None


def _unknown_shape(item: Part, reason: str) -> Unparseable:
    if archive := next((name for key, name in ARCHIVES.items() if key in item), None):
        return Unparseable(
            f"This looks like {archive}, not the messages of one conversation.",
            "Open the conversation, copy the page and paste that.",
        )
    return Unparseable(reason)
