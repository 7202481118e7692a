"""Files that are one conversation, read as a paste of their text would be."""

import re

from apps.core.text import decode
from apps.recording import formats
from apps.recording.formats import chatml, labels
from apps.recording.formats.exports.chat import Chat, Unreadable
from apps.recording.formats.streams import MAX_RECORD
from apps.transfers.importing.heads import Head
from apps.transfers.importing.saving import Batch
from apps.transfers.importing.work import Kind, Work

PROSE = ("", ".txt", ".text", ".md", ".markdown", ".chatml")

_EMOJI = re.compile(rb"[\xf0-\xf4]|\\u[dD][89abAB]")


def _read_whole(work: Work) -> None:
    batch = Batch(work)
    batch.read(work.file.name, lambda: _chat(work))
    batch.save(is_last=True, again=lambda: None)


def _chat(work: Work) -> Chat:
    warnings: list[str] = []
    read = formats.parse(decode(_whole(work), warnings))
    if read.compactions:
        warnings.append("A compaction was left out. Paste it into the session to keep it.")
    return Chat(turns=read.turns, title=read.title, warnings=warnings + read.warnings)


def _whole(work: Work) -> bytes:
    if work.file.size <= MAX_RECORD:
        data = work.stream.read(0, work.file.size)
        # The widest character decides how many bytes Python takes for each.
        width = 4 if _EMOJI.search(data) else 1 if data.isascii() else 2
        if width * len(data) <= MAX_RECORD:
            return data
    limits = f"{MAX_RECORD >> 20} MiB (half that beyond ASCII, and a quarter with emoji)"
    raise Unreadable(f"It is one conversation of more than {limits}.", "Split it.")


def _is_message_array(head: Head) -> bool:
    spoken = (head.has("role", key) for key in ("content", "text", "parts", "tool_calls"))
    return any(spoken) and not head.has("messages")


def _is_transcript(head: Head) -> bool:
    if head.is_json or head.is_markup:
        return False
    text = head.text.replace("\r\n", "\n").replace("\r", "\n")
    marks = (chatml.START, "<PCP_", '"role"')
    return any(mark in text for mark in marks) or bool(labels.ANY_LABEL.search(text))


def _is_prose(head: Head) -> bool:
    return bool(head.text) and head.suffix in PROSE and not (head.is_json or head.is_markup)


MESSAGES: Kind = Kind("messages", _is_message_array, _read_whole)
TRANSCRIPT: Kind = Kind("transcript", _is_transcript, _read_whole)
UNLABELLED: Kind = Kind("unlabelled", _is_prose, _read_whole)
