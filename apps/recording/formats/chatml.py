"""Literal ChatML: `<|im_start|>role`, the text, `<|im_end|>`."""

import re

from apps.recording.formats.conversation import (
    MAX_MESSAGES,
    Conversation,
    Kind,
    aside,
    too_many_messages,
)
from apps.recording.formats.speakers import spoken

START = "<|im_start|>"
END = "<|im_end|>"

_HEADER = re.compile(r"\s*+([\w-]*+)(?:[ \t]++name=(\S++))?(?:<\|im_sep\|>)?")
_ASIDES: dict[str, Kind] = {
    "think": "reasoning",
    "tool_call": "tool_call",
    "tool_response": "tool_result",
}
# A tag in backticks is being talked about. One left open runs to the end of the turn.
_ANSWER_ASIDE = re.compile(r"(?<!`)<(think|tool_call)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_TOOL_RESPONSE = re.compile(r"<(tool_response)>(.*?)(?:</\1>|\Z)", re.DOTALL)


def read(text: str, conversation: Conversation) -> bool:
    if not text.lstrip().startswith(START):
        return False
    if text.count(START) > MAX_MESSAGES + 1:
        raise too_many_messages()
    for number, piece in enumerate(text.split(START)[1:], 1):
        piece, _, after = piece.partition(END)
        if after.replace("<|endoftext|>", "").strip():
            conversation.warn("Text between ChatML turns was left out.")
        if piece.strip():
            _read_turn(piece, f"Turn {number}", conversation)
    return True


def _read_turn(piece: str, place: str, conversation: Conversation) -> None:
    header = _HEADER.match(piece)
    assert header  # Every part of the pattern is optional.
    turn = spoken(header[1], piece[header.end() :], place)
    turn.metadata = {"name": header[2]} if header[2] else None
    pattern = _ANSWER_ASIDE if turn.role == "assistant" else _TOOL_RESPONSE
    rest = pattern.sub("", turn.content)
    if turn.role != "assistant" and rest.strip():
        conversation.add(turn)
        return
    turn.content = rest
    for match in pattern.finditer(piece):
        if match[1] == "tool_call" and turn.content:
            conversation.add(turn)  # What is said comes before the calls, and after the thinking.
            turn = spoken(header[1], "", place)
        conversation.add(aside(_ASIDES[match[1]], match[2]))
    conversation.add(turn)
