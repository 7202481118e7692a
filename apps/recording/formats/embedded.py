"""Finds the payload in a text: bare JSON, JSON in prose, or PCP's tags.

A block counts only if no speaker label stands outside it. Otherwise it is something that a
message quotes, and the text is a transcript.
"""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from apps.core import jsontext
from apps.core.jsontext import STRING, BrokenJson
from apps.recording.formats import arrays, chatml, transcript
from apps.recording.formats.conversation import (
    MAX_MESSAGES,
    Conversation,
    Unparseable,
    too_many_messages,
)
from apps.recording.formats.labels import ANY_LABEL

# No tag inside a value, or each of them would be read again as a start.
_VALUE = "|".join(rf"{quote}(?:(?!<PCP_)[^{quote}\n]){{0,500}}+{quote}" for quote in "\"'")
_ATTRIBUTES = rf"""(?P<attributes>\s(?:[^<>"']|{_VALUE}){{0,200}}+)?"""
_TAG = rf"(?<!`)<PCP_(?P<tag>TRANSCRIPT|INGEST|COMPACT|APPEND){_ATTRIBUTES}>"
_TAG_ALONE = re.compile(_TAG)
_TAG_OR_JSON = re.compile(rf"""{_TAG}|\{{\s*+["']|\[\s*+\{{""")
_TAG_OR_LABEL = re.compile(rf"<PCP_[A-Z]+|(?P<more></PCP_|{ANY_LABEL.pattern})", ANY_LABEL.flags)
_TITLE = re.compile(r"""\btitle=(["'])(.*?)\1""")
_JSON_START = re.compile(r"""\s*+(?:```\w*+\s*+)?(?=\{|\[\s*+[\["{\]])""")
_NEXT_BRACKET = re.compile(rf'(?:[^\[\]{{}}"]++|{STRING})*+([\[\]{{}}])', re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({STRING})|,(?=\s*+[\]}}])", re.DOTALL)
_MEANT_AS_PAYLOAD = re.compile(r"""["'](?:messages|role|compaction|summary)["']\s*+:""")
_WRAPPING = re.compile(r"(?:</?PCP_[A-Z]++>|```\w*+|[\s,]++)*+")


class Block(NamedTuple):
    tag: str  # Empty for JSON without a tag.
    start: int
    end: int
    body: str
    is_json: bool
    title: str = ""


def read_whole_json(text: str, conversation: Conversation) -> bool:
    text = text.strip()
    if not text.startswith(("{", "[", '"')):
        return False
    try:
        value = jsontext.loads(text, conversation.warnings)
    except BrokenJson:
        return False
    arrays.read(value, conversation)
    return True


def read_blocks(text: str, conversation: Conversation) -> bool:
    blocks: list[Block] = []
    position = 0
    for block in _find_blocks(text):
        if ANY_LABEL.search(text, position, block.start):
            return False
        if len(blocks) == MAX_MESSAGES:
            raise too_many_messages()
        blocks.append(block)
        position = block.end
    if not blocks or ANY_LABEL.search(text, position):
        return False
    jsontext.refuse_too_many_values(",".join(block.body for block in blocks if block.is_json))
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    around = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    in_prose = not all(map(_WRAPPING.fullmatch, around))
    used = [_read_block(block, conversation, in_prose=in_prose) for block in blocks]
    if any(used) and in_prose:
        conversation.warn("The text around the payload was left out.")
    return any(used)


def _find_blocks(text: str) -> Iterator[Block]:
    position, pattern = 0, _TAG_OR_JSON
    if opening := _JSON_START.match(text):
        block = _json_block(text, "", 0, opening.end())
        yield block
        position = block.end
    for _ in range(2 * MAX_MESSAGES):
        found = pattern.search(text, position)
        if found is None:
            return
        position = found.end()
        if found["tag"]:
            if tagged := _tagged_block(text, found):
                yield tagged
                position = tagged.end
            continue
        block = _json_block(text, "", found.start(), found.start())
        is_payload = _MEANT_AS_PAYLOAD.search(block.body)
        if block.end == len(text) and (not is_payload or ANY_LABEL.search(block.body)):
            pattern = _TAG_ALONE  # A stray bracket. Matching each later one would be quadratic.
        else:
            yield block
            position = block.end
    raise too_many_messages()


def _json_block(text: str, tag: str, start: int, opening: int) -> Block:
    """Up to the matching bracket or, without one, to the end."""
    depth, end = 0, opening
    while bracket := _NEXT_BRACKET.match(text, end):
        depth += 1 if bracket[1] in "[{" else -1
        end = bracket.end()
        if depth == 0:
            return Block(tag, start, end, text[opening:end], is_json=True)
    return Block(tag, start, len(text), text[opening:], is_json=True)


def _tagged_block(text: str, opening: re.Match[str]) -> Block | None:
    tag, start, inside = opening["tag"], opening.start(), opening.end()
    if tag != "TRANSCRIPT" and (json := _JSON_START.match(text, inside)):
        return _json_block(text, tag, start, json.end())
    following = _TAG_OR_LABEL.search(text, inside)
    if following is None or following[0] == f"<PCP_{tag}":
        return None  # Only mentioned: nothing follows, or the real one does.
    if tag in ("COMPACT", "INGEST"):
        next_tag = re.compile(f"<(/?)PCP_{tag}").search(text, inside)
        if not (next_tag and next_tag[1]):
            return None
        closing = next_tag.start()
    else:
        closing = _end_of_transcript(text, inside, f"</PCP_{tag}>")
    title = _TITLE.search(opening["attributes"] or "")
    body = text[inside:closing]
    return Block(tag, start, closing, body, False, html.unescape(title[2]) if title else "")


def _end_of_transcript(text: str, position: int, closing_tag: str) -> int:
    """A closing tag that more of the transcript follows is quoted by a message."""
    while (position := text.find(closing_tag, position)) >= 0:
        following = _TAG_OR_LABEL.search(text, position + len(closing_tag))
        if not (following and following["more"]):
            return position
        position += len(closing_tag)
    return len(text)


def _read_block(block: Block, conversation: Conversation, *, in_prose: bool) -> bool:
    if not block.is_json:
        _read_text_block(block, conversation)
        return True
    is_certain = bool(block.tag) or not in_prose
    if not is_certain and not _MEANT_AS_PAYLOAD.search(block.body):
        return False
    value = _load(block.body, conversation)
    if block.tag == "COMPACT":
        arrays.read_compaction(value, conversation)
    elif is_certain or arrays.is_payload(value):
        arrays.read(value, conversation)
    else:
        return False
    return True


def _read_text_block(block: Block, conversation: Conversation) -> None:
    body = block.body.strip()
    if not body:
        raise Unparseable(f"<PCP_{block.tag}> is empty.")
    if block.tag in ("INGEST", "COMPACT"):
        if body[0] == '"' and read_whole_json(body, conversation):
            return
        if block.tag == "INGEST":
            raise Unparseable("<PCP_INGEST> holds no JSON.")
        arrays.read_compaction(body, conversation)
    elif not (chatml.read(body, conversation) or transcript.read(block.body, conversation)):
        transcript.keep_whole(body, conversation)
    conversation.title = block.title or conversation.title


def _load(body: str, conversation: Conversation) -> Any:
    try:
        return jsontext.loads(body, conversation.warnings)
    except BrokenJson as error:
        first_error = error
    try:
        repaired = _TRAILING_COMMA.sub(r"\1", body, count=2 * jsontext.MAX_VALUES)
        return jsontext.loads(repaired, conversation.warnings)
    except BrokenJson:
        raise Unparseable(first_error.message, *first_error.next_steps) from None
