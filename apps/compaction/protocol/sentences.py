"""Cuts a chat message, which is usually Markdown, into sentences that can be quoted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 320
LONGEST_HEADING = 60

_FENCE = re.compile(r"\s*(?:```|~~~)")
_HEADING = re.compile(r"\s*(?:#{1,6}\s+(.+)|\*\*([^*]+)\*\*:?)")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[ \]\s+)?")
# Tables, quotations, indented code, rules and markup.
_NOT_PROSE = re.compile(r"\s*[|>{}<$]| {4}|\t|\W*$")
_END = re.compile(
    r"(?<=[.!?…])(?<!\b[A-Z]\.)(?<!\b[DMS]r\.)(?<!\b[eiMv][.rs]\w\.)(?<!\b(?:vs|St|Ms)\.)"
    r"\s+(?=[^\sa-z])|(?<=[。！？])"  # noqa: RUF001
    # Many people type no capitals.
    r"|(?<=\w\w[.!?])(?<!\b(?:etc|inc|ltd|min|max|fig)\.)(?<!\b(?:vs|cf)\.)(?<!approx\.)(?<!incl\.)"
    r" (?=[a-z])"
)


class Sentence(NamedTuple):
    text: str
    line: int
    heading: str  # What introduces its list or section.
    is_item: bool  # The first of an item in a list.

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("*_)\"' ").endswith(("?", "\uff1f"))


def sentences(message: str) -> Iterator[Sentence]:
    heading, ends_with_list, in_code = "", False, False
    for number, line in enumerate(message.splitlines()):
        if _FENCE.match(line):
            in_code = not in_code
            continue
        bullet = _BULLET.match(line)
        if in_code or (not bullet and _NOT_PROSE.match(line)):
            continue
        if title := _HEADING.fullmatch(line.rstrip()):
            heading, ends_with_list = (title[1] or title[2])[:LONGEST_HEADING], False
            continue
        if ends_with_list and not bullet:
            heading, ends_with_list = "", False
        parts = [it.strip() for it in _END.split(line[bullet.end() if bullet else 0 :]) if it]
        for place, text in enumerate(parts):
            yield Sentence(shortened(text), number, heading, bool(bullet) and not place)
        if parts and not bullet and parts[-1].endswith(":"):
            heading, ends_with_list = parts[-1][-LONGEST_HEADING:], True


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST else text[:LONGEST].rsplit(" ", 1)[0] + "…"
