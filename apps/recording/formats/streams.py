"""Reads a long file a record at a time, from any offset."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson

from apps.core import jsontext
from apps.core.text import decode
from apps.recording.formats.exports.chat import Unreadable

MAX_RECORD = 32 * 1024 * 1024
# Past this, looking for the end of a value is no longer worth the time.
MAX_SKIPPED = 512 * 1024 * 1024
MAX_OPEN_BRACKETS = 50_000
WINDOW = 256 * 1024

# The first form is several times faster, and serves unless a backslash comes before a quote.
_STRING = rb'"[^"]*+(?<!\\)"|"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_BETWEEN = rb'[^\[\]{}"]*+'
_DEEPEST_WRITTEN = 255  # By orjson.


def _balanced(depth: int) -> bytes:
    """Text whose brackets all close. One match of it spares a loop over each in Python."""
    inner = rb"|[\[{]" + _balanced(depth - 1) + rb"[\]}]" if depth else b""
    return _BETWEEN + b"(?:(?:" + _STRING + inner + b")" + _BETWEEN + b")*+"


_BALANCED = re.compile(_balanced(5), re.DOTALL)
_REST_OF_STRING = re.compile(rb'[^"\\]*+(?:\\.[^"\\]*+)*+', re.DOTALL)
_SCALAR = re.compile(rb'.[^\s,:\[\]{}"]*+', re.DOTALL)
_SEPARATORS = re.compile(rb"[\s,:]*+")


class CutOff(Unreadable):
    def __init__(self) -> None:
        super().__init__(
            "The file ends in the middle of its JSON: it is cut off, or a quote is missing.",
            "Download it again. What was imported from it will not be repeated.",
        )


class TooLong(Unreadable):
    """One record is. The stream has moved past it, and can go on."""

    def __init__(self) -> None:
        super().__init__(f"It is larger than {MAX_RECORD >> 20} MiB, the limit for one record.")


class Stream:
    """`read(start, stop)` gives those bytes of a file of `size`. Keep `offset` to resume."""

    def __init__(self, read: Callable[[int, int], bytes], size: int, offset: int = 0) -> None:
        self.read, self.size, self.offset = read, size, offset
        self._start, self._window = 0, b""

    def _at(self, offset: int) -> tuple[bytes, int]:
        """A window that holds the offset and, unless the file ends, some bytes after it."""
        end = self._start + len(self._window)
        if not self._start <= offset <= end or (offset + 1024 > end and end < self.size):
            self._start, self._window = offset, self.read(offset, min(offset + WINDOW, self.size))
        return self._window, offset - self._start

    def peek(self) -> bytes:
        """The next byte past white space, commas and colons. Empty at the end."""
        while self.offset < self.size:
            window, at = self._at(self.offset)
            end = _end(_SEPARATORS, window, at)
            self.offset += end - at
            if end < len(window):
                return window[end : end + 1]
        return b""

    def take(self, brackets: bytes) -> bool:
        """Steps over the next byte if it is one of these, to enter or leave an array or object."""
        following = self.peek()
        is_next = bool(following) and following in brackets
        self.offset += is_next
        return is_next

    def skip(self) -> int:
        """Moves past the next JSON value, and gives where it started."""
        first = self.peek()
        start = self.offset
        if not first:
            raise CutOff
        if first == b'"':
            self._leave_string()
        elif first in b"[{":
            if not self.skip_if_within(MAX_SKIPPED):
                raise Unreadable(f"One JSON value in it is larger than {MAX_SKIPPED >> 20} MiB.")
        else:
            window, at = self._at(start)
            self.offset += _end(_SCALAR, window, at) - at
        return start

    def value(self) -> bytes:
        """The next JSON value, unparsed. An object's key is one too."""
        return self.since(self.skip())

    def skip_line(self) -> int:
        """As `skip`. Only LF ends a line: other line breaks occur inside strings."""
        start = self.offset
        while self.offset < self.size:
            window, at = self._at(self.offset)
            end = window.find(b"\n", at) + 1
            self.offset += (end or len(window)) - at
            if end:
                break
        return start

    def since(self, start: int) -> bytes:
        if self.offset - start > MAX_RECORD:
            raise TooLong
        if self._start <= start and self.offset <= self._start + len(self._window):
            return self._window[start - self._start : self.offset - self._start]
        return self.read(start, self.offset)

    def _leave_string(self) -> None:
        self.offset += 1
        while True:
            window, at = self._at(self.offset)
            end = _end(_REST_OF_STRING, window, at)
            self.offset += end - at
            if window[end : end + 1] == b'"':
                self.offset += 1
                return
            if self._start + len(window) == self.size:
                raise CutOff

    def skip_if_within(self, size: int) -> bool:
        """Moves past the array or object that opens here, unless it is larger."""
        start, depth = self.offset, 1
        self.offset += 1
        while depth:
            window, at = self._at(self.offset)
            end = _end(_BALANCED, window, at)
            self.offset += end - at
            stop = window[end : end + 1]
            if stop == b'"':
                self._leave_string()
            elif stop:
                depth += 1 if stop in b"[{" else -1
                self.offset += 1
            elif self.offset == self.size:
                raise CutOff
            if depth > MAX_OPEN_BRACKETS:
                raise Unreadable(jsontext.too_deep().message)
            if self.offset - start > size:
                self.offset = start
                return False
        return True


def _end(pattern: re.Pattern[bytes], window: bytes, at: int) -> int:
    found = pattern.match(window, at)
    return found.end() if found else at


def over(data: bytes) -> Stream:
    return Stream(lambda start, stop: data[start:stop], len(data))


def load(raw: bytes, warnings: list[str]) -> Any:
    """As `jsontext.loads`, but most records are spared decoding, which can quadruple them."""
    return _shallow(load_at_any_depth(raw, warnings), is_small=len(raw) < 4 * WINDOW)


def load_at_any_depth(raw: bytes, warnings: list[str]) -> Any:
    if len(raw) > jsontext.MAX_VALUES:
        jsontext.refuse_too_many_values(raw.decode("latin-1"))
    if rb"\u0000" not in raw:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(raw)
    return jsontext.loads(decode(raw, warnings), warnings)


def _shallow(value: Any, *, is_small: bool) -> Any:
    """Writing a value out fails if it is too deep, in a tenth of the time that a walk takes."""
    if is_small:
        wrapped = value
        for _ in range(_DEEPEST_WRITTEN - jsontext.MAX_DEPTH):
            wrapped = [wrapped]
        with suppress(orjson.JSONEncodeError):
            orjson.dumps(wrapped)
            return value
    jsontext.refuse_deep_nesting(value)
    return value
