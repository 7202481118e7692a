"""The start of a file, which is all that is read to tell its kind."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

from apps.core.errors import Refusal
from apps.recording.formats import streams

HEAD_BYTES = 256 * 1024
MAX_BLOCKS = 128  # Of that size.
LONG = 2000
RECORDS_LOOKED_AT = 50
KEYS_LOOKED_AT = 100
GZIP = "a gzip or tar archive. Unpack it, or ask for the export as a zip"

SIGNATURES = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"RIFF": "a picture or a recording",
    b"SQLite format 3": "an SQLite database",
    b"\x1f\x8b": GZIP,
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it, or pack it as a zip",
    b"Rar!": "a RAR archive. Unpack it, or pack it as a zip",
    b"{\\rtf": "a rich text document. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "an Office document",
}
TAKEOUT_PAGE = (
    "Google Takeout's activity as HTML. Ask Takeout again: under My Activity, press "
    "“Multiple formats” and choose JSON for activity records"
)
# By the keys that each has.
NOT_CHATS = {
    frozenset(["data_files"]): (
        "the index of a Claude export, with no chats in it. Download the zips that it lists, "
        "and import those"
    ),
    frozenset(["conversations_memory"]): "Claude's memories",
    frozenset(["prompt_template"]): "the list of Claude's projects",
    frozenset(["email_address"]): "the account details of a Claude export",
    frozenset(["chatgpt_plus_user"]): "the account details of a ChatGPT export",
    frozenset(["conversation_id", "is_anonymous"]): "ChatGPT's list of shared links",
    frozenset(["conversation_id", "rating"]): "ChatGPT's list of feedback",
    frozenset(["header", "title", "time"]): "Google activity of another product than Gemini",
}

# An export that was copied from a chat or an editor may start with a code fence or a comment.
_BEFORE_AN_EXPORT = re.compile(r"\s*+(?:(?://|```)[^\n\ufffd]*+\s++)++(?=[\[{])")
_EXPORT_KEY = re.compile(r'"(?:mapping|chat_messages|history|conversations|header|uuid|payload)":')
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*+\{\s*+"')
_STRING = re.compile(rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+("?)')


def start_of(blocks: Iterator[bytes]) -> bytes:
    """JSON's long strings are emptied, or one pasted picture would hide all that follows it."""
    start = next(blocks, b"")
    if _JSON_START.match(start):
        for block in islice(blocks, MAX_BLOCKS):
            start = _STRING.sub(lambda it: b'"' + it[1] if len(it[0]) > LONG else it[0], start)
            if len(start) > HEAD_BYTES // 8:
                break
            start += block
    return start


class Head:
    def __init__(self, name: str, start: bytes) -> None:
        self.name, self.start = name, start
        self.encoding = json.detect_encoding(start)
        # Always UTF-8 without a BOM, as the file is stored.
        text = codecs.decode(start, self.encoding, "replace")
        preamble = _BEFORE_AN_EXPORT.match(text) if _EXPORT_KEY.search(text) else None
        self.skipped = len(preamble[0].encode()) if preamble else 0
        self.text = text[preamble.end() if preamble else 0 :].lstrip()
        self.data = self.text.encode()

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @cached_property
    def binary(self) -> str:
        """What it is, if it is not text."""
        known = (it for mark, it in SIGNATURES.items() if self.start.startswith(mark))
        sample = self.text[:4096]
        controls = sum(character < "\t" or "\x0e" <= character < "\x1b" for character in sample)
        is_guessed = self.encoding.endswith(("-le", "-be")) and not sample[:2].isascii()
        is_text = controls <= max(3, len(sample) // 50) and not is_guessed
        return next(known, "" if is_text else "a binary file")

    @cached_property
    def is_lines(self) -> bool:
        """Whether it is JSON Lines, even with a line or two damaged."""
        lines = [line for line in self.data.split(b"\n", 20)[:20] if line.strip()]
        records = sum(line.startswith((b'{"', b'{ "', b'[{"')) for line in lines)
        is_one_array = self.data.startswith(b"[") and not lines[0].rstrip().endswith(b"]")
        return len(lines) > 1 and 3 * records >= 2 * len(lines) and not is_one_array

    @property
    def is_array(self) -> bool:
        return self.data.startswith(b"[") and not self.is_lines

    @cached_property
    def records(self) -> list[frozenset[str]]:
        """The keys of its first objects, as far as they are in sight."""
        if self.binary:
            return []
        if self.is_lines:
            lines = self.data.split(b"\n", RECORDS_LOOKED_AT)[:RECORDS_LOOKED_AT]
            return [_keys(streams.over(line)) for line in lines]
        stream = streams.over(self.data)
        found: list[frozenset[str]] = []
        if stream.take(b"[") or stream.peek() == b"{":
            with suppress(Refusal):
                while stream.peek() not in (b"", b"]") and len(found) < RECORDS_LOOKED_AT:
                    start = stream.offset
                    found.append(_keys(stream))
                    stream.offset = start
                    stream.skip()
        return found

    def has(self, *keys: str) -> bool:
        """Whether one of its first objects has all of these keys."""
        return any(record.issuperset(keys) for record in self.records)

    @property
    def is_json(self) -> bool:
        opening = "".join(self.text[:200].split())
        return self.is_lines or opening.startswith(('{"', "{}", "[{", "[[", "[]", '["'))

    @property
    def is_markup(self) -> bool:
        return self.text[:20].lower().startswith(("<!doctype", "<html", "<?xml", "<svg", "<head"))

    @property
    def description(self) -> str:
        """For a file of no kind that holds chats."""
        if self.binary or not self.text:
            return self.binary or "empty"
        if self.is_markup:
            if "mdl-" in self.text or "outer-cell" in self.text:
                return TAKEOUT_PAGE
            if "jsonData" in self.text or "ChatGPT Data Export" in self.text:
                return "ChatGPT's chat.html. Import the whole zip, or its conversations.json"
            return "a web page or XML. Copy the conversation's text into a text file"
        if known := next((it for keys, it in NOT_CHATS.items() if self.has(*keys)), None):
            return known
        if "".join(self.text[:2000].split()).startswith("[" * 65):
            return "JSON that is nested too deeply"
        if "".join(self.text.split()) == "[]":
            return "an empty list"
        if self.is_json:
            return "JSON, but in no chat format that is known here"
        return "a table" if self.suffix in (".csv", ".tsv") else "text without speaker labels"


def _keys(stream: streams.Stream) -> frozenset[str]:
    keys: list[str] = []
    with suppress(Refusal):
        if stream.take(b"{"):
            while stream.peek() == b'"' and len(keys) < KEYS_LOOKED_AT:
                keys.append(stream.value()[1:-1].decode())
                stream.skip()
    return frozenset(keys)
