"""Readers of the files that chat products export, and of coding agents' logs."""

from collections.abc import Callable
from typing import Any

from apps.recording.formats import arrays
from apps.recording.formats.exports import chatgpt, claude, openwebui, sharegpt
from apps.recording.formats.exports.chat import Chat, Record, Unreadable


def _message_array(record: Record) -> Chat:
    if not any(isinstance(record.get(key), list) for key in ("messages", "input", "output")):
        raise Unreadable("It is not a conversation: it has no list of messages.")
    if {"models", "title", "messages"} <= record.keys():  # Its oldest chats have no `history`.
        return openwebui.read(record)
    chat = Chat()
    if any(map(record.get, ("messages", "input", "output"))):
        arrays.read(record, chat)
    if isinstance(record.get("title"), str):
        chat.title = record["title"]
    return chat


# By the key that marks a record of that kind. The first that a record has decides.
READERS: dict[str, Callable[[Record], Chat]] = {
    "mapping": chatgpt.read,
    "chat_messages": claude.read,
    "chat": openwebui.read,
    "history": openwebui.read,
    "conversations": sharegpt.read,
    "messages": _message_array,
    "input": _message_array,
    "output": _message_array,
}


def read(record: Any) -> Chat:
    """One record of a file that holds a conversation in each."""
    if isinstance(record, list):
        record = {"messages": record}
    if isinstance(record, dict):
        for key, reader in READERS.items():
            if key in record:
                return reader(record)
    raise Unreadable("It is not a conversation: it has no messages.")
