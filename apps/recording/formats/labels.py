"""Speaker labels: lines such as `You said:`, `## Prompt:`, `**User:**` or `Assistant:`."""

import re
from bisect import bisect
from enum import Enum
from itertools import islice
from typing import NamedTuple

from apps.recording.formats.conversation import MAX_MESSAGES, Role, too_many_messages
from apps.recording.formats.speakers import ROLES

_NAMES = "you|user|human|prompt|assistant|ai|chatgpt|claude|gemini|response|system"
# PCP's further names are ordinary words in a heading, so they count only in its own styles.
_PLAIN_NAMES = f"{_NAMES}|bot|tool|function|correction"
_PERSON_SAID = "You said|[您你][说說]|Vous avez dit|Du hast gesagt|Dijiste|Você disse|Hai detto"
_MODEL_SAID = "said|responded|[说說]|a dit|hat gesagt|sagte|dijo|disse|ha detto"
_SPACE = "[ \t\u00a0\u202f]"
_FLAGS = re.MULTILINE | re.IGNORECASE


class Style(Enum):
    """In the order in which they are tried."""

    PCP = rf"^### @({_PLAIN_NAMES})[ \t]*+$"
    WEB = (
        rf"^(?:#{{1,6}} ++)?(?:{_PERSON_SAID}|(ChatGPT|Claude|Gemini){_SPACE}?(?:{_MODEL_SAID}))"
        rf"{_SPACE}?[:：]"
    )
    HEADING = rf"^#{{1,6}} ++({_NAMES}):?[ \t]*+$"
    BOLD = rf"^\*\*({_NAMES})(?::\*\*|\*\*:)"
    PLAIN = rf"^({_PLAIN_NAMES}):"
    INDENTED = rf"^[ \t]*+({_PLAIN_NAMES}):"

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.value, _FLAGS)


ANY_LABEL = re.compile("|".join(s.value for s in Style if s is not Style.INDENTED), _FLAGS)

# A fence may open on a label's own line.
_FENCE = re.compile(
    rf"^(?P<label>(?:\*\*)?(?:{_PLAIN_NAMES})(?::\*\*|\*\*:|:))?[ \t]*+"
    r"(?P<mark>`{3,}+(?![^\n`]*+`)|~{3,}+)(?P<info>[^\n]*+)",
    _FLAGS,
)


class Label(NamedTuple):
    start: int
    end: int
    role: Role
    name: str


class Fences:
    """Where the code fences are. One that never closes is not a fence: it would hide the rest."""

    def __init__(self, text: str) -> None:
        marks = [
            (
                line.start("mark"),
                line.end(),
                line["mark"],
                not (line["label"] or line["info"].strip()),
            )
            for line in (_FENCE.finditer(text) if "```" in text or "~~~" in text else ())
        ]
        longest_closer = {"`": 0, "~": 0}
        closes = []
        for _, _, mark, can_close in reversed(marks):
            closes.append(longest_closer[mark[0]] >= len(mark))
            if can_close:
                longest_closer[mark[0]] = max(longest_closer[mark[0]], len(mark))
        self.edges: list[int] = []
        opened = ""
        for start, end, mark, can_close in marks:
            if closes.pop() and not opened:
                opened = mark
                self.edges.append(start)
            elif opened and can_close and mark.startswith(opened):
                opened = ""
                self.edges.append(end)

    def __contains__(self, position: int) -> bool:
        return bisect(self.edges, position) % 2 == 1


def find(text: str) -> tuple[Style, list[Label]] | None:
    """The first style that yields both roles or, failing that, the one that starts first."""
    fences = Fences(text)
    partial: list[tuple[Style, list[Label]]] = []
    for style in Style:
        labels = _labels(text, style, fences)
        if not labels:
            continue
        roles = {label.role for label in labels}
        if style is Style.PCP:
            below_title = text.find("\n") if text.startswith("# ") else 0
            earlier = ANY_LABEL.finditer(text, below_title, labels[0].start)
            if all(label.start() in fences for label in earlier):
                # This style escapes its look-alikes, so a stray fence must not hide a heading.
                return style, _labels(text, style, Fences(""), labels[0].start)
        elif style is Style.INDENTED and not _is_layout(text, labels, partial):
            continue
        elif "assistant" in roles and ("user" in roles or style is Style.WEB):
            return style, labels
        partial.append((style, labels))
    return min(partial, key=lambda found: found[1][0].start, default=None)


def _labels(text: str, style: Style, fences: Fences, start: int = 0) -> list[Label]:
    matches = (
        found for found in style.pattern.finditer(text, start) if found.start() not in fences
    )
    labels = []
    for found in islice(matches, MAX_MESSAGES + 1):
        name = (found[1] or "you").casefold()
        if name in ROLES:  # Ignoring case also matches look-alikes, such as a dotless i.
            labels.append(Label(found.start(), found.end(), ROLES[name], name))
    if len(labels) > MAX_MESSAGES:
        raise too_many_messages()
    return labels


def _is_layout(text: str, labels: list[Label], earlier: list[tuple[Style, list[Label]]]) -> bool:
    """Indented labels are a transcript's layout, unless they are indented as code is."""
    indents = [text[label.start : label.end - len(label.name) - 1] for label in labels]
    starts_the_text = not text[: labels[0].start].strip()
    if starts_the_text and indents[0]:
        return True
    return bool(earlier) and all(len(indent.expandtabs(4)) < 4 for indent in indents)
