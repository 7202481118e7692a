"""The kinds of file that can be imported. The first that recognises a file reads it."""

from apps.transfers.importing.heads import Head
from apps.transfers.importing.kinds import activity, archives, logs, records, text
from apps.transfers.importing.work import Kind

GEMINI = activity.GEMINI
KINDS = (
    archives.ARCHIVE,
    archives.PCP_EXPORT,
    records.EXPORT,
    logs.CLAUDE_CODE,
    logs.CODEX,
    GEMINI,
    records.NOTES,
    text.MESSAGES,
    records.CHATS,
    text.TRANSCRIPT,
)


def of(head: Head, *, is_alone: bool) -> Kind | None:
    """Text without speakers is kept whole only if it was uploaded alone: zips hold READMEs."""
    kinds = (*KINDS, text.UNLABELLED) if is_alone else KINDS
    kind = None if head.binary else next((it for it in kinds if it.recognise(head)), None)
    is_stray = kind is text.TRANSCRIPT and not is_alone and head.suffix not in text.PROSE
    return None if is_stray else kind


def named(name: str) -> Kind:
    return next(kind for kind in (*KINDS, text.UNLABELLED) if kind.name == name)
