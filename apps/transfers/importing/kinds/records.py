"""Files with a conversation in each record."""

from functools import partial

from apps.core.errors import Refusal
from apps.recording.formats import exports
from apps.recording.formats.exports import claude
from apps.recording.formats.exports.chat import Chat
from apps.transfers.importing import jobs, notes
from apps.transfers.importing.heads import Head
from apps.transfers.importing.kinds.reading import Raw, Records
from apps.transfers.importing.saving import STEP_BYTES, Batch
from apps.transfers.importing.work import Kind, Work
from apps.transfers.models import Outcome


def _read_chats(work: Work) -> None:
    records, batch = Records(work), Batch(work)
    start = work.stream.offset
    read: list[Raw] = []
    try:
        for raw in records:
            read[:] = [raw]
            batch.read(f"{work.file.name}, conversation {raw.number}", partial(_chat, work, raw))
            if not batch.has_room(work.stream.offset - start):
                break
        is_last = records.are_over
    except Refusal as refusal:  # What was read before the damage is still stored.
        batch.fail(work.file.name, jobs.explained(refusal))
        is_last = True
    batch.save(is_last=is_last, again=lambda: records.back_to(read[0]))


def _chat(work: Work, raw: Raw) -> Chat:
    return exports.read(raw.load(work))


def _read_notes(work: Work) -> None:
    records, start = Records(work), work.stream.offset
    for raw in records:
        notes.collect(work, claude.notes(raw.load(work)), None)
        if work.stream.offset - start > STEP_BYTES:
            break
    with work.commit(is_last=records.are_over):
        if work.is_last and len(work.job.files) == 1:
            reason = "It holds Claude’s memories or projects, and no chats. See your inbox."
            work.report(Outcome.SKIPPED, place=work.file.name, reason=reason)


def _holds_chats(head: Head) -> bool:
    is_nested = head.is_lines or "".join(head.text[:200].split()).startswith("[[{")
    has_arrays = is_nested and head.text.startswith("[") and '"role"' in head.text
    return has_arrays or any(map(head.has, exports.READERS))


EXPORT: Kind = Kind(
    "export",
    lambda head: head.has("mapping") or head.has("chat_messages"),
    _read_chats,
    is_export=True,
)
CHATS: Kind = Kind("chats", _holds_chats, _read_chats)
NOTES: Kind = Kind("notes", lambda head: any(map(head.has, claude.NOTE_KEYS)), _read_notes)
