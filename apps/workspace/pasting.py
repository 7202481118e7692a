"""A person's corrections to what was read from their paste."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from apps.core.errors import Invalid
from apps.recording.formats.conversation import MAX_MESSAGES, Role, Turn, too_many_messages
from apps.recording.formats.labels import Fences

Speaker = Literal[Role, "above", "nobody"]  # `above` continues the message before.

_BLANK_LINE = re.compile(r"\n[ \t]*\n(?=\S)")


def paragraphs(text: str) -> list[Turn]:
    """For text without labels: the pieces at which the person may start a new message."""
    fences = Fences(text)
    cuts = [gap.end() for gap in _BLANK_LINE.finditer(text) if gap.start() not in fences]
    if len(cuts) >= MAX_MESSAGES:
        raise too_many_messages()
    return [Turn("user", text[start:end].strip()) for start, end in pairwise([0, *cuts, None])]


def corrected(pieces: list[Turn], speakers: list[Speaker]) -> tuple[list[Turn], list[int | None]]:
    """The turns, and for each piece the index of the turn that holds it."""
    held_by: list[int | None] = []
    groups: list[list[Turn]] = []
    for piece, speaker in zip(pieces, speakers, strict=True):
        if speaker == "above" and not groups:
            raise Invalid("The first message needs a speaker.")
        if speaker == "above":
            groups[-1].append(piece)
        elif speaker != "nobody":
            groups.append(
                [piece if speaker == piece.role else replace(piece, role=speaker, kind="text")]
            )
        held_by.append(None if speaker == "nobody" else len(groups) - 1)
    turns = [replace(group[0], content="\n\n".join(it.content for it in group)) for group in groups]
    return turns, held_by
