"""Speaker labels: lines such as `You said:`, `## Prompt:`, `**User:**` or `Assistant:`."""

import re
from bisect import bisect
from enum import Enum
from itertools import islice, pairwise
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

_END_OF_LINE = re.compile(rf"{_SPACE}*+$", re.MULTILINE)

# A fence may open after a label or a list's bullet. People also type one beside other text.
_FENCE = re.compile(
    rf"^(?P<label>(?:\*\*)?(?:{_PLAIN_NAMES})(?::\*\*|\*\*:|:)|[ \t]*+(?:[-*+]|\d++[.)]) )?"
    r"[ \t]*+(?P<mark>`{3,}+(?![^\n`]*+`)|~{3,}+)(?P<info>[^\n]*+)"
    r"|^[^\n`]++(?P<loose>`{3,}+)(?P<language>[\w+#-]*+)[ \t]*+$",
    _FLAGS,
)


class Label(NamedTuple):
    start: int
    end: int
    role: Role
    name: str


class Labelled(NamedTuple):
    style: Style
    labels: list[Label]
    are_some_fenced: bool = False


class Mark(NamedTuple):
    """A run of backticks or tildes. A loose one ends a line of other text."""

    start: int
    end: int
    run: str
    can_close: bool
    is_loose: bool


def _marks(text: str) -> list[Mark]:
    marks = []
    for line in _FENCE.finditer(text):
        group = "loose" if line["loose"] else "mark"
        is_bare = not (line["label"] or line["language"] or (line["info"] or "").strip())
        marks.append(Mark(line.start(group), line.end(), line[group], is_bare, group == "loose"))
    return marks


def _are_a_pair(text: str, opening: Mark | None, closing: Mark | None) -> bool:
    """A loose mark counts only with its partner in the same message, so it hides no label."""
    return bool(
        opening
        and closing
        and closing.can_close
        and closing.run == opening.run
        and not ANY_LABEL.search(text, opening.end, closing.start)
    )


class Fences:
    """Where the code fences are. One that never closes is not a fence: it would hide the rest."""

    def __init__(self, text: str) -> None:
        marks = _marks(text) if "```" in text or "~~~" in text else []
        longest_closer = {"`": 0, "~": 0}
        closes = []
        for mark in reversed(marks):
            closes.append(longest_closer[mark.run[0]] >= len(mark.run))
            if mark.can_close:
                longest_closer[mark.run[0]] = max(longest_closer[mark.run[0]], len(mark.run))
        self.edges: list[int] = []
        opened = ""
        for before, mark, after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
            can_open = closes.pop()
            if not opened:
                if can_open and (not mark.is_loose or _are_a_pair(text, mark, after)):
                    opened = mark.run
                    self.edges.append(mark.start)
            elif (
                mark.can_close
                and mark.run.startswith(opened)
                and (not mark.is_loose or _are_a_pair(text, before, mark))
            ):
                opened = ""
                self.edges.append(mark.end)
        if opened:
            self.edges.pop()

    def __contains__(self, position: int) -> bool:
        return bisect(self.edges, position) % 2 == 1


def find(text: str) -> Labelled | None:
    """The first style that yields both roles or, failing that, the one that starts first."""
    fences = Fences(text)
    partial: list[Labelled] = []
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
                return Labelled(style, _labels(text, style, Fences(""), labels[0].start))
        elif style is Style.INDENTED and not _is_layout(text, labels, partial):
            continue
        elif "assistant" in roles and ("user" in roles or style is Style.WEB):
            is_fenced = (found.start() in fences for found in style.pattern.finditer(text))
            return Labelled(style, _of_one_make(text, style, labels), any(is_fenced))
        partial.append(Labelled(style, labels))
    return min(partial, key=lambda found: found.labels[0].start, default=None)


def _of_one_make(text: str, style: Style, labels: list[Label]) -> list[Label]:
    """A page or an exporter writes all of its labels alike. One that differs is content."""
    if style is Style.HEADING:
        levels = [text.index(" ", label.start) - label.start for label in labels]
        first = next(index for index, label in enumerate(labels) if label.role == "user")
        alike = [
            label
            for index, label in enumerate(labels)
            if levels[index] == levels[first] or (index < first and label.role == "system")
        ]
    elif (
        style is Style.WEB and any(it.name == "chatgpt" for it in labels) and not _alternate(labels)
    ):
        alike = [label for label in labels if _END_OF_LINE.match(text, label.end)]
    else:
        return labels
    return alike if _alternate(alike) else labels


def _alternate(labels: list[Label]) -> bool:
    roles = [label.role for label in labels if label.role != "system"]
    return len(roles) > 1 and all(one != other for one, other in pairwise(roles))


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


def _is_layout(text: str, labels: list[Label], earlier: list[Labelled]) -> bool:
    """Indented labels are a transcript's layout, unless they are indented as code is."""
    indents = [text[label.start : label.end - len(label.name) - 1] for label in labels]
    starts_the_text = not text[: labels[0].start].strip()
    if starts_the_text and indents[0]:
        return True
    return bool(earlier) and all(len(indent.expandtabs(4)) < 4 for indent in indents)
