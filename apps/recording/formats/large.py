"""Parses a large JSON value piece by piece, so that neither its text nor its pictures are held."""

import re
from sys import getsizeof
from typing import Any

from apps.core import jsontext
from apps.recording.formats import streams
from apps.recording.formats.exports.chat import Unreadable

PIECE_BYTES = 256 * 1024
MAX_PIECES = 100_000
MAX_HELD = 128 * 1024 * 1024
# Most of a ChatGPT conversation that searched the web or ran code. No reader looks at them.
UNREAD_METADATA = ("search_result_groups", "aggregate_result", "safe_urls")
FILE_KEYS = ("url", "image_url", "file_data", "data", "base64")

_EMBEDDED_FILE = re.compile(rb'"(?:data:[\w/+.-]*+;base64,|[A-Za-z0-9+/]{500})')


def load(stream: streams.Stream, warnings: list[str]) -> Any:
    return _Loader(stream, warnings).next("", 0)


class _Loader:
    def __init__(self, stream: streams.Stream, warnings: list[str]) -> None:
        self.stream, self.warnings = stream, warnings
        self.held = self.pieces = 0
        self.texts: dict[str, str] = {}  # Claude and Open WebUI write each text twice.

    def next(self, key: str, depth: int) -> Any:
        stream = self.stream
        self.pieces += 1
        if self.pieces > MAX_PIECES:
            raise Unreadable(f"It has more than {MAX_PIECES:,} parts.")
        opening, start = stream.peek(), stream.offset
        if opening not in (b"[", b"{"):
            stream.skip()
        elif not stream.skip_if_within(PIECE_BYTES):
            return self.container(depth + 1)
        size = stream.offset - start
        if size > PIECE_BYTES and opening == b'"':
            if key in FILE_KEYS and (file := _EMBEDDED_FILE.match(stream.read(start, start + 999))):
                return file[0][1:].decode()
            self.require_room(4 * size)  # With one emoji, each character takes four bytes.
        return self.kept(streams.load_at_any_depth(stream.since(start), self.warnings), key, depth)

    def container(self, depth: int) -> Any:
        if depth > jsontext.MAX_DEPTH:
            raise jsontext.too_deep()
        stream, items, fields = self.stream, [], {}
        if stream.take(b"["):
            while not stream.take(b"]"):
                items.append(self.next("", depth))
            return items
        stream.take(b"{")
        while not stream.take(b"}"):
            key = self.next("", depth)
            if not isinstance(key, str):
                raise Unreadable("The JSON is broken: a key is not a string.")
            fields[key] = self.next(key, depth)
        return fields

    def kept(self, value: Any, key: str, depth: int) -> Any:
        if isinstance(value, str):
            if value in self.texts:
                return self.texts[value]
            self.texts[value] = value
            self.held += 40  # Its place in `texts`.
        elif isinstance(value, (dict, list)):
            if depth >= jsontext.MAX_DEPTH:
                raise jsontext.too_deep()
            if isinstance(value, list):
                value = [self.kept(item, "", depth + 1) for item in value]
            else:
                unread = UNREAD_METADATA if key == "metadata" else ()
                value = {
                    self.kept(name, "", 0): self.kept(item, name, depth + 1)
                    for name, item in value.items()
                    if name not in unread
                }
        elif value is None or isinstance(value, bool):
            return value
        self.held += getsizeof(value)
        self.require_room(0)
        return value

    def require_room(self, size: int) -> None:
        if self.held + size > MAX_HELD:
            raise Unreadable(
                f"It is larger than the limit for one conversation: {MAX_HELD >> 20} MiB of memory."
            )
