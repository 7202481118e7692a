"""A conversation of Claude.ai's export, and the notes in the files beside it."""

from typing import Any

from apps.recording.formats import arrays, parts
from apps.recording.formats.conversation import Turn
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

NOTE_KEYS = frozenset(["conversations_memory", "project_memories", "prompt_template"])
BOOKKEEPING = ("token_budget", "flag")


def read(record: Record) -> Chat:
    if not isinstance(record["chat_messages"], list | None):
        raise Unreadable("Its `chat_messages` is not a list.")
    chat = Chat(
        title=string(record.get("name")),
        source=source_of("claude", record.get("uuid")),
        created_at=arrays.original_time(record.get("created_at")),
    )
    messages = records(record["chat_messages"])
    ids = {identifier(message.get("uuid")) for message in messages} - {""}
    is_linked = any(identifier(it.get("parent_message_uuid")) in ids for it in messages)
    nodes, previous = {}, ""
    for number, message in enumerate(messages, 1):
        name = identifier(message.get("uuid")) or f"#{number}"
        time = arrays.original_time(message.get("created_at"))
        model = message.get("model") or record.get("model")
        turns = described(_turns(message, number, chat), name, time, "anthropic", model)
        parent = identifier(message.get("parent_message_uuid")) if is_linked else ""
        is_root = (
            is_linked
            and "parent_message_uuid" in message
            and word(message.get("sender")) == "human"
        )
        if name not in nodes:
            nodes[name] = trees.Node(parent or ("" if is_root else previous), turns)
            previous = name
    leaf = identifier(record.get("current_leaf_message_uuid")) if is_linked else previous
    trees.fill(chat, nodes, leaf)
    return chat


def _turns(message: Record, number: int, chat: Chat) -> list[Turn]:
    content = message.get("content") or string(message.get("text"))
    blocks = [
        {**block, "type": "text"} if parts.type_of(block) == "voice_note" else block
        for block in records(content)
        if parts.type_of(block) not in BOOKKEEPING
    ]
    item = {
        "role": message.get("sender"),
        "content": blocks if records(content) else content,
        "attachments": [*_uploads(message), *filter(None, map(_artifact, blocks))],
    }
    return arrays.message_turns(item, f"Message {number}", chat)


def _uploads(message: Record) -> list[Record]:
    read = [
        {
            "title": string(it.get("file_name")) or "Pasted text",
            "text": parts.as_text(it.get("extracted_content")),
        }
        for it in records(message.get("attachments"))
    ]
    names = (string(it.get("file_name")) or "file" for it in records(message.get("files")))
    titles = {it["title"] for it in read}
    return read + [{"title": name} for name in names if name not in titles]


def _artifact(block: Record) -> Record | None:
    given = fields(block.get("input"))
    text = string(parts.first(given, "content", "file_text"))
    if block.get("name") not in ("artifacts", "create_file") or not text:
        return None
    title = string(parts.first(given, "title", "path", "id")) or "Artifact"
    return {"title": title, "media_type": string(given.get("type")), "text": text}


def notes(record: Any) -> list[Note]:
    """Of a record in `memories.json` or `projects.json`."""
    record = fields(record)
    of_projects = fields(record.get("project_memories")).values()
    found = [
        Note("Memories from Claude", string(record.get("conversations_memory"))),
        Note("Project memories from Claude", "\n\n".join(map(string, of_projects))),
    ]
    if instructions := string(record.get("prompt_template")):
        text = f"{string(record.get('name'))}: {instructions}"
        found.append(Note("Project instructions from Claude", text, adds_up=True))
    return [note for note in found if note.text.strip()]
