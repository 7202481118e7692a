"""How much of a long chat is handled at once: other writers wait, and storing makes copies."""

from collections.abc import Iterator, Sequence
from sys import getsizeof

from apps.core import jsontext
from apps.core.errors import TooLarge
from apps.recording.formats.conversation import Turn

MAX_TURNS = 2000
MAX_BYTES = 4_000_000
MAX_MESSAGE_BYTES = 16 * 1024 * 1024


def _size(turn: Turn) -> int:
    return getsizeof(turn.content) + (len(jsontext.dumps(turn.metadata)) if turn.metadata else 0)


def refuse_too_large(turn: Turn) -> None:
    if _size(turn) > MAX_MESSAGE_BYTES:
        limit = f"{MAX_MESSAGE_BYTES >> 20} MiB"
        raise TooLarge(f"One of its messages, with its attachments, is larger than {limit}.")


def first(turns: Sequence[Turn]) -> int:
    """How many of them make the first portion."""
    size = 0
    for count, turn in enumerate(turns[:MAX_TURNS], 1):
        size += _size(turn)
        if size > MAX_BYTES:
            return count
    return min(len(turns), MAX_TURNS)


def slices(turns: Sequence[Turn]) -> Iterator[slice]:
    start = 0
    while count := first(turns[start : start + MAX_TURNS]):
        yield slice(start, start + count)
        start += count
