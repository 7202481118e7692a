"""Reads a conversation from whatever text an agent sends or a person pastes."""

import re
from collections.abc import Callable

from apps.core.errors import TooLarge
from apps.core.text import clean
from apps.recording.formats import chatml, embedded, transcript
from apps.recording.formats.conversation import Conversation, Unparseable
from apps.recording.formats.labels import ANY_LABEL, Style

MAX_LINES = 1_000_000
MAX_BRACKETS = 1_000_000

# A reader fills the conversation and says True, or leaves it alone and says False.
Reader = Callable[[str, Conversation], bool]
READERS: tuple[Reader, ...] = (
    embedded.read_whole_json,
    chatml.read,
    embedded.read_blocks,
    transcript.read,
)

_OPENING_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)[\w-]*+[ \t]*+\n")


def parse(text: str) -> Conversation:
    conversation = Conversation()
    text = clean(text, conversation.warnings).removeprefix("\ufeff").replace("\r\n", "\n")
    if "\n" not in text.strip():
        text = text.replace("\r", "\n")
    if text.count("\n") > MAX_LINES or text.count("[") + text.count("{") > MAX_BRACKETS:
        raise TooLarge(
            f"The text has more than {MAX_LINES:,} lines or {MAX_BRACKETS:,} brackets.",
            "Split it between messages and send the parts in order.",
        )
    if not text.strip():
        raise Unparseable("The text is empty.")
    inner = _without_outer_fence(text, conversation)
    if not any(read(inner, conversation) for read in READERS):
        transcript.keep_whole(text, conversation)
    if not conversation.turns and not conversation.compactions:
        raise Unparseable("The text holds no message and no compaction.")
    return conversation


def _without_outer_fence(text: str, conversation: Conversation) -> str:
    """Agents often put all of their answer into one code fence, or a transcript amid prose."""
    opening = _OPENING_FENCE.match(text)
    if opening and text.rstrip().endswith(f"\n{opening[1]}"):
        return text[opening.end() :].rstrip().removesuffix(opening[1])
    label = ANY_LABEL.search(text)
    if label and Style.PCP.pattern.match(text, label.start()):
        line_above = text[: label.start()].rstrip().rpartition("\n")[2]
        opening = _OPENING_FENCE.fullmatch(f"{line_above}\n")
        end = text.rfind(f"\n{opening[1]}") if opening else -1
        if end > label.start() and not ANY_LABEL.search(text, end):
            conversation.warn("The text around the transcript was left out.")
            return text[label.start() : end]
    return text
