"""Coding agents' logs: one conversation, which may be far larger than memory."""

import copy
from functools import partial
from types import ModuleType

from apps.core.errors import Refusal
from apps.recording.formats.exports import claude_code, codex
from apps.recording.formats.exports.chat import Record
from apps.transfers.importing import jobs
from apps.transfers.importing.kinds.reading import Records
from apps.transfers.importing.saving import Batch
from apps.transfers.importing.work import Kind, Work

# A stretch ends at the first prompt past this size, or anywhere past four times as much.
STRETCH_BYTES = 2 * 1024 * 1024
STRETCH_LINES = 5000


def _read_stretch(reader: ModuleType, work: Work) -> None:
    records, batch = Records(work), Batch(work)
    carried = work.state.setdefault("carried", {})
    start, before = work.stream.offset, copy.deepcopy(work.state)
    lines: list[Record] = []
    damaged = []
    for count, raw in enumerate(records):
        place = f"{work.file.name}, line {raw.number}"
        try:
            line = raw.load(work)
        except Refusal as refusal:
            line = None
            damaged.append((place, jobs.explained(refusal)))
        fullness = max((raw.start - start) / STRETCH_BYTES, count / STRETCH_LINES)
        if isinstance(line, dict):
            if fullness > 4 or (fullness > 1 and reader.starts_a_stretch(line)):
                records.back_to(raw)
                break
            lines.append(line)
        elif fullness > 4:
            break
    if not work.state.get("is_repeat"):
        for place, reason in damaged:
            batch.skip(place, reason)
    batch.read(work.file.name, partial(reader.read, lines, carried))

    def again() -> None:
        work.stream.offset = start
        work.state.update({name: before[name] for name in ("number", "is_array", "carried")})

    def drop_rest() -> None:
        work.is_last = True

    is_last = records.are_over
    batch.save(is_last=is_last, again=again, drop_rest=None if is_last else drop_rest)


CLAUDE_CODE: Kind = Kind(
    "claude-code",
    lambda head: (
        head.has("type", "sessionId")
        or head.has("parentUuid")
        or head.has("type", "leafUuid")
        or head.has("type", "messageId", "snapshot")
    ),
    partial(_read_stretch, claude_code),
)
CODEX: Kind = Kind("codex", lambda head: head.has("type", "payload"), partial(_read_stretch, codex))
