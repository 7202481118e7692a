"""JSON payloads: PCP's own, and the message arrays of OpenAI and Anthropic."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from apps.core.errors import Invalid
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
from apps.recording.formats.speakers import ROLES, spoken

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
# Facts of an item or a payload are copied to each of its turns, so they must be short.
MAX_FACT = 255

# Agents copy "optional: a short title" from examples.
_PLACEHOLDER_TITLE = re.compile(r"\s*+optional(?![^\s:])", re.IGNORECASE)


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
        output = payload.get("output")
        answer = [{"role": "assistant", "content": output}] if isinstance(output, str) else output
        items = [*_listed(payload.get("input")), *_listed(answer)]
    elif not isinstance(items, list):
        raise Unparseable("`messages` is not a list.")
    if items:
        # An agent's own wrapper may use `instructions` for something else.
        prompt = payload.get("system" if "messages" in payload else "instructions")
        if prompt:
            _read_items([{"role": "system", "content": prompt}], payload, conversation)
        _read_items(items, payload, conversation)
    compaction = payload.get("compaction")
    if items and compaction and isinstance(compaction, dict) and not compaction.get("summary"):
        conversation.warn("The compaction has no `summary`, and was left out.")
    elif compaction:
        read_compaction(compaction, conversation)
    elif not items and "summary" in payload:
        read_compaction({key: payload.get(key) for key in COMPACTION_KEYS}, conversation)
    elif not items and "messages" not in payload:
        raise _unknown_shape(payload, "The JSON has no `messages`, `compaction` or `summary`.")
    elif "summary" in payload:
        conversation.warn("`summary` beside messages is ignored. Put it under `compaction`.")
    title = first(payload, "suggested_session_title", "session_title")
    if isinstance(title, str) and not _PLACEHOLDER_TITLE.match(title):
        conversation.title = title


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _read_items(items: list[Any], defaults: Part, conversation: Conversation) -> None:
    if len(items) > MAX_MESSAGES:
        raise too_many_messages()
    shared = _model_of(defaults, "The payload")
    for number, item in enumerate(items, 1):
        place = f"Message {number}"
        if isinstance(item, list):
            raise Unparseable(f"{place} is a list, not a message.")
        if not isinstance(item, dict):
            item = {"role": "user", "content": item}
        elif "role" not in item and is_message(item.get("message")):
            item = {**item, **item["message"]}
        if parts.type_of(item) in ROLES and first(item, *ROLE_KEYS) is None:
            item = {**item, "role": item["type"]}
        if _is_unspoken(item):
            turns = parts.as_asides(item, conversation)
        else:
            turns = message_turns(item, place, conversation)
            if not any(turn.content.strip() for turn in turns):
                conversation.blank_items += 1
                conversation.warn("Messages without text were skipped.")
        _describe(turns, item, shared, place)
        for turn in turns:
            conversation.add(turn)


def _is_unspoken(item: Part) -> bool:
    """Responses has many types of item besides `message`, and gains more."""
    if "role" in item or not parts.type_of(item):
        return False
    return parts.is_aside(item) or not any(
        key in item for key in (*ROLE_KEYS, *CONTENT_KEYS, *ARCHIVES, "data", "parts")
    )


def message_turns(item: Part, place: str, conversation: Conversation) -> list[Turn]:
    speaker = first(item, *ROLE_KEYS)
    carried = (*CONTENT_KEYS, "parts", "tool_calls", "function_call", "refusal", "attachments")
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
    calls = [*_listed(item.get("tool_calls")), *_listed(item.get("function_call"))]
    for part in parts.as_parts(_content_of(item)):
        if len(turns) + len(calls) > MAX_MESSAGES:
            raise too_many_messages()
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
    return [*turns, *map(parts.tool_call, calls)]


def _content_of(item: Part) -> Any:
    content, audio = first(item, *CONTENT_KEYS), item.get("audio")
    heard = audio.get("transcript") if isinstance(audio, dict) else None
    return (item.get("parts") or heard or content) if content in (None, "") else content


def _describe(turns: list[Turn], item: Part, shared: tuple[str, str], place: str) -> None:
    provider, model = _model_of(item, place)
    source_id = _fact(item.get("source_id") or item.get("id"), "id", place)
    notes = {}
    if source_id.isdecimal() and not item.get("source_id"):
        # A counter starts again in the next payload, so it identifies nothing.
        notes["id"], source_id = item["id"], ""
    given_time = first(item, *TIME_KEYS)
    time = original_time(given_time)
    if time is None and _fact(given_time, "time", place):
        notes["local_time"] = given_time
    for index, turn in enumerate(turns):
        by_model = turn.role == "assistant" or turn.kind in ("reasoning", "tool_call")
        turn.provider = provider or (by_model and shared[0]) or UNKNOWN
        turn.base_model = model or (by_model and shared[1]) or UNKNOWN
        turn.provider_timestamp = time
        if source_id:
            is_main = len(turns) == 1 or turn.kind == "text"
            turn.source_id = source_id if is_main else f"{source_id}#{index}"
        if notes:
            turn.metadata = {**(turn.metadata or {}), **notes}


def _model_of(item: Part, place: str) -> tuple[str, str]:
    model = first(item, "base_model", "model")
    return _fact(item.get("provider"), "provider", place), _fact(model, "model", place)


def _fact(value: Any, name: str, place: str) -> str:
    text = as_text(value)
    if len(text) > MAX_FACT:
        raise Invalid(f"{place} has more than {MAX_FACT} characters in its {name}.", "Shorten it.")
    return text.strip()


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
            "Upload the file on the Import page, or send it to POST /api/v1/imports.",
        )
    return Unparseable(reason)
