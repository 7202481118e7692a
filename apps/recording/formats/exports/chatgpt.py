"""A conversation of ChatGPT's export."""

import re
from contextlib import suppress
from typing import Any

import orjson

from apps.recording.formats import parts
from apps.recording.formats.arrays import original_time
from apps.recording.formats.conversation import Kind, Turn, aside
from apps.recording.formats.exports import trees
from apps.recording.formats.exports.chat import (
    Chat,
    Note,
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

SPOKEN_TYPES = ("text", "multimodal_text", "")
REASONING_TYPES = ("thoughts", "reasoning_recap")
NOTES = {
    "user_profile": "About me, from ChatGPT",
    "user_instructions": "Custom instructions from ChatGPT",
    "model_set_context": "Memories from ChatGPT",
}
OLDER_NOTES = {"about_user_message": "user_profile", "about_model_message": "user_instructions"}
MAX_LINKED, MAX_LINKS, MAX_URL = 300, 3, 1000  # A short marker must not swell without bound.
TEXT_KEYS = ("text", "content", "result", "summary", *NOTES)

_MARKER = re.compile(
    "\ue200([^\ue200\ue201]*+)\ue201|【\\d++(?::\\d++)?†[^【】]*+】|[\ue200-\ue204]"
)
# ChatGPT wraps what the person wrote in a preamble of its own, and a fence.
_WRAPPED_NOTE = re.compile(r"The user provided [^`]*+```(.*)```\s*+", re.DOTALL)


def read(record: Record) -> Chat:
    mapping = record["mapping"]
    if not isinstance(mapping, dict):
        raise Unreadable("Its `mapping` is not an object of messages.")
    chat = Chat(
        title=string(record.get("title")),
        source=source_of("chatgpt", record.get("conversation_id") or record.get("id")),
        created_at=original_time(record.get("create_time")),
    )
    model = record.get("default_model_slug")
    nodes = {}
    for name, node in mapping.items():
        message = fields(node).get("message")
        turns = _turns(message, identifier(name), model, chat) if message else []
        nodes[name] = trees.Node(identifier(fields(node).get("parent")), turns)
    trees.fill(chat, nodes, identifier(record.get("current_node")))
    return chat


def _turns(message: Record, name: str, default_model: Any, chat: Chat) -> list[Turn]:
    author, facts = fields(message.get("author")), fields(message.get("metadata"))
    given = message.get("content")
    content = {"parts": [given]} if isinstance(given, str) else fields(given)
    role, recipient = word(author.get("role")), word(message.get("recipient")) or "all"
    text, attachments = _text(content, facts)
    if role != "user" and not text.isascii():
        cited = {
            string(it.get("matched_text")): it for it in records(facts.get("content_references"))
        }
        text = _MARKER.sub(lambda marker: _in_place_of(marker, cited), text, MAX_LINKED)
        text = _MARKER.sub(lambda marker: _in_place_of(marker, {}), text)
    kind = _kind(role, word(content.get("content_type")), recipient, facts)
    if attachments and not text.strip():
        text = parts.placeholder(attachments)
    if kind == "text":
        turn = Turn("user" if role == "user" else "assistant", text)
        turn.metadata = {"attachments": attachments} if attachments else None
    else:
        tool = recipient if kind == "tool_call" and recipient != "all" else author.get("name")
        turn = aside(kind, text, name=string(tool), attachments=attachments)
        chat.notes += _notes(content, facts)
        if recipient == "bio":
            chat.notes.append(Note("Saved to memory by ChatGPT", text, adds_up=True))
    time = original_time(message.get("create_time"))
    return described([turn], name, time, "openai", facts.get("model_slug") or default_model)


def _kind(role: str, content_type: str, recipient: str, facts: Record) -> Kind:
    if content_type in REASONING_TYPES:
        return "reasoning"
    if content_type.endswith("_editable_context"):
        return "context"
    if role == "tool" or content_type == "execution_output" or content_type.startswith("tether_"):
        return "tool_result"
    if role == "assistant" and (recipient != "all" or content_type == "code"):
        return "tool_call"
    is_shown = content_type in SPOKEN_TYPES and not facts.get(
        "is_visually_hidden_from_conversation"
    )
    return "text" if is_shown and role in ("user", "assistant") else "context"


def _text(content: Record, facts: Record) -> tuple[str, list[Record]]:
    files = {
        string(it.get("id")) or at: it for at, it in enumerate(records(facts.get("attachments")))
    }
    attachments = [{"title": string(it.get("name")) or "file"} for it in files.values()]
    pieces = content.get("parts")
    if not isinstance(pieces, list):
        thoughts = records(content.get("thoughts"))
        pieces = [pieces, *(content.get(key) for key in TEXT_KEYS)]
        pieces += [it.get(key) for it in thoughts for key in ("summary", "content")]
    texts = []
    for piece in pieces:
        if isinstance(piece, str):
            texts.append(piece)
        elif isinstance(piece, dict):
            kind = word(piece.get("content_type"))
            if "asset_pointer" not in kind:
                texts.append(string(piece.get("text")))
            elif string(piece.get("asset_pointer")).rpartition("/")[2] not in files:
                attachments.append({"title": "image" if kind.startswith("image") else "recording"})
    return texts[0] if len(texts) == 1 else parts.join(texts), attachments


def _in_place_of(marker: re.Match[str], cited: dict[str, Record]) -> str:
    kind, _, rest = (marker[1] or "").partition("\ue202")
    if kind.endswith("entity") or kind == "product":
        with suppress(ValueError, LookupError, TypeError):
            return string(orjson.loads(rest)[1])
    if kind in ("url", "link_title", "video"):
        return rest.partition("\ue202")[0]
    reference = cited.get(marker[0], {}) if kind == "cite" else {}
    pages = reference.get("items")
    links = map(_link, records(pages[:MAX_LINKS] if isinstance(pages, list) else []) or [reference])
    return f" ({listed})" if (listed := ", ".join(filter(None, links))) else ""


def _link(page: Record) -> str:
    if len(string(page.get("url"))) > MAX_URL:
        return ""
    url = string(page.get("url")).replace(")", "%29").replace(" ", "%20")
    title = re.sub(r"[\[\]\s]+", " ", string(page.get("title"))[:200]).strip()
    return f"[{title or url}]({url})" if url.startswith(("https://", "http://")) else ""


def _notes(content: Record, facts: Record) -> list[Note]:
    typed = fields(facts.get("user_context_message_data"))
    found = content | {key: typed[older] for older, key in OLDER_NOTES.items() if typed.get(older)}
    texts = {name: string(found.get(key)) for key, name in NOTES.items()}
    return [
        Note(name, wrapped[1] if (wrapped := _WRAPPED_NOTE.fullmatch(text)) else text)
        for name, text in texts.items()
        if text
    ]
