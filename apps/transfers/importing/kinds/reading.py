"""The records of a file, whether it is an array, JSON Lines or one object after another."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from apps.recording.formats import streams
from apps.transfers.importing.heads import HEAD_BYTES, Head
from apps.transfers.importing.work import Work


class Raw(NamedTuple):
    number: int
    start: int
    data: bytes | None  # None if it is too long.
    is_in_array: bool

    def load(self, work: Work) -> Any:
        if self.data is None:
            raise streams.TooLong
        warnings: list[str] = []
        value = streams.load(self.data, warnings)
        work.warn(*warnings)
        return value


class Records:
    """Goes on where the last step stopped."""

    def __init__(self, work: Work) -> None:
        self.stream, self.state = work.stream, work.state
        if "number" not in self.state:
            head = Head(work.file.name, self.stream.read(0, min(HEAD_BYTES, self.stream.size)))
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
        try:
            data = self.stream.line() if self.state["is_lines"] else self.stream.value()
        except streams.TooLong:
            data = None
        self.state["number"] = number
        return Raw(number, start, data, self.state["is_array"])

    def back_to(self, raw: Raw) -> None:
        self.stream.offset = raw.start
        self.state.update(number=raw.number - 1, is_array=raw.is_in_array)
