"""The records of a file, whether it is an array, JSON Lines or one object after another."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from apps.recording.formats import large, streams
from apps.transfers.importing.heads import HEAD_BYTES, Head, start_of
from apps.transfers.importing.work import Work

PARSED_AT_ONCE = 8 * 1024 * 1024


class Raw(NamedTuple):
    number: int
    start: int
    size: int
    data: bytes | None  # None if it is large.
    is_in_array: bool

    def load(self, work: Work) -> Any:
        warnings: list[str] = []
        if self.data is None:
            stream = streams.Stream(work.stream.read, self.start + self.size, self.start)
            value = large.load(stream, warnings)
        else:
            value = streams.load(self.data, warnings)
        work.warn(*warnings)
        return value


class Records:
    """Goes on where the last step stopped."""

    def __init__(self, work: Work) -> None:
        self.stream, self.state = work.stream, work.state
        if "number" not in self.state:
            read, size = self.stream.read, self.stream.size
            blocks = (read(at, min(at + HEAD_BYTES, size)) for at in range(0, size, HEAD_BYTES))
            head = Head(work.file.name, start_of(blocks))
            self.stream.offset = head.skipped
            is_array = head.is_array and self.stream.take(b"[")
            self.state.update(number=0, is_lines=head.is_lines, is_array=is_array)

    @property
    def are_over(self) -> bool:
        while self.state["is_array"] and self.stream.take(b"]"):
            self.state["is_array"] = self.stream.take(b"[")  # Two exports may have been joined.
        following = self.stream.peek()
        is_closing_fence = following == b"`" and self.stream.size - self.stream.offset < 10
        return (is_closing_fence or not following) and not self.state["is_array"]

    def __iter__(self) -> Iterator[Raw]:
        while not self.are_over:
            yield self.at(self.stream.offset, self.state["number"] + 1)

    def at(self, start: int, number: int) -> Raw:
        self.stream.offset = start
        start = self.stream.skip_line() if self.state["is_lines"] else self.stream.skip()
        size = self.stream.offset - start
        data = self.stream.since(start) if size <= PARSED_AT_ONCE else None
        self.state["number"] = number
        return Raw(number, start, size, data, self.state["is_array"])

    def back_to(self, raw: Raw) -> None:
        self.stream.offset = raw.start
        self.state.update(number=raw.number - 1, is_array=raw.is_in_array)
