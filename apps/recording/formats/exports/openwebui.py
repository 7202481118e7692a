"""A chat of Open WebUI's export."""

import html
import re

from apps.recording.formats import arrays, parts
from apps.recording.formats.conversation import UNKNOWN, Turn, aside
from apps.recording.formats.exports import trees
from apps.recording.formats.exports.chat import (
    Chat,
    Record,
    Unreadable,
    described,
    fields,
    identifier,
    records,
    source_of,
    string,
    word,
)

# One that is left open, as when an answer was stopped, runs to the end.
_DETAILS = re.compile(
    r'(?<!`)<details\s++(?=[^<>]*?type="(reasoning|tool_calls|code_interpreter)")([^<>]*+)>'
    r"(?:\s*+<summary>[^<]*+</summary>)?(.*?)(?:</details>|\Z)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r'\b(\w++)="([^"]*+)"')
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)


def read(record: Record) -> Chat:
    inner = record.get("chat", record)
    if not isinstance(inner, dict) or not ("messages" in inner or fields(inner.get("history"))):
        raise Unreadable("It has neither `history.messages` nor `messages`.")
    chat = Chat(
        title=string(record.get("title") or inner.get("title")),
        source=source_of("open-webui", record.get("id") or inner.get("id")),
        created_at=arrays.original_time(record.get("created_at") or inner.get("timestamp")),
    )
    history = fields(inner.get("history"))
    if tree := fields(history.get("messages")):
        nodes = {
            name: trees.Node(identifier(message.get("parentId")), _turns(message, name, chat))
            for name, message in tree.items()
            if isinstance(message, dict) and "role" in message
        }
        trees.fill(chat, nodes, identifier(history.get("currentId")))
    else:
        for message in records(inner.get("messages")):
            chat.turns += _turns(message, identifier(message.get("id")), chat)
    return chat


def _turns(message: Record, name: str, chat: Chat) -> list[Turn]:
    turns: list[Turn] = []
    content = message.get("content") or ""
    if isinstance(content, str) and word(message.get("role")) == "assistant":
        turns = [turn for details in _DETAILS.finditer(content) for turn in _asides(details)]
        content = _DETAILS.sub("", content).strip()
    if not content:
        content = []
        for item in records(message.get("output")):
            if parts.type_of(item) in ("message", ""):
                content += parts.as_parts(item.get("content"))
            else:
                turns += parts.as_asides(item, chat)
    files = [
        {"title": string(parts.first(it, "name", "type")) or "file"}
        for it in records(message.get("files"))
    ]
    item = {"role": message.get("role"), "content": content, "attachments": files}
    turns += arrays.message_turns(item, "A message", chat)
    time = arrays.original_time(message.get("timestamp"))
    return described(turns, identifier(name), time, UNKNOWN, message.get("model"))


def _asides(details: re.Match[str]) -> list[Turn]:
    body = html.unescape(details[3])
    if details[1] == "reasoning":
        return [aside("reasoning", _QUOTE_MARK.sub("", body))]
    given = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(details[2])}
    call = parts.tool_call({"arguments": body.strip(), **given})
    return [call, aside("tool_result", given.get("result") or given.get("output", ""))]
