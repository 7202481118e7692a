"""Chooses among the points, and sets them out in PCP's shape."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from apps.compaction.protocol.points import OPENING, UNANSWERED, Point

SHARE = 10  # A compaction is a tenth of what was said,
SMALLEST = 2_500  # but what binds the next agent has this many characters in a short session,
LARGEST = 10_000  # and the whole fits into a prompt however long the session is.
BINDING_POINTS_OF_WORK = 5  # Then the facts around them get that room too.
SUMMARY_POINTS = 3
SHORT = 100  # Added to each length, or fragments would outrank whole facts.
LISTS = ("timeline", "decisions", "requirements", "open_questions", "artifacts", "warnings")

_SOURCE = re.compile(r"(.*) \[([a-z ]*#\d{1,9}(?:, [a-z ]*#\d{1,9})*)\]", re.DOTALL)


def line(point: Point) -> str:
    agreed = f", agreed #{point.agreed_in}" if point.agreed_in else ""
    return f"{point.text} [{point.role} #{point.ordinal}{agreed}]"


def read_line(text: str) -> tuple[str, dict[int, str]]:
    """A line's words, and how it cites each of its messages, by ordinal."""
    found = _SOURCE.fullmatch(text)
    if not found:
        return text, {}
    return found[1], {int(it.partition("#")[2]): it for it in found[2].split(", ")}


def best(points: Sequence[Point], *, room: int, binding_room: int = 0) -> list[Point]:
    """The most worth for the characters. Old points slowly give way to new ones."""
    last = max((it.ordinal for it in points), default=0)

    def rank(point: Point) -> tuple[bool, float]:
        age = 1 + (last - point.ordinal) / 2000
        return point.section == OPENING, point.worth / (len(point.text) + SHORT) / age

    chosen, used = [], 0
    for point in sorted(points, key=rank, reverse=True):
        size = len(line(point)) + 1
        if used + size <= (room if point.section == "timeline" else max(room, binding_room)):
            chosen.append(point)
            used += size
    return chosen


def worth_keeping(points: Sequence[Point]) -> list[Point]:
    """All that a later compaction could still use."""
    return best(points, room=2 * LARGEST)


def choose(points: Sequence[Point], characters: int) -> list[Point]:
    room = min(characters // SHARE, LARGEST)
    if sum(it.section in LISTS[1:] for it in points) >= BINDING_POINTS_OF_WORK:
        room = max(room, min(characters * 2 // 3, SMALLEST))
    return best(points, room=room, binding_room=SMALLEST) or best(points, room=SMALLEST)[:1]


def set_out(points: Sequence[Point], positions: Mapping[int, int]) -> dict[str, Any]:
    """`positions` give each ordinal's place in reading order."""
    ordered = sorted(points, key=lambda it: (positions[it.ordinal], it.place))
    facts = [it for it in points if it.section == "timeline"]
    # What was told before the last decision may have been overturned by it.
    decided = max((positions[it.ordinal] for it in points if it.section == "decisions"), default=0)
    facts.sort(key=lambda it: positions[it.ordinal] < decided)
    leading = [it for it in points if it.section == OPENING] + facts
    summary = set((leading or list(points))[:SUMMARY_POINTS])
    sections: dict[str, list[str]] = {name: [] for name in LISTS}
    for point in ordered:
        if point not in summary:
            section = "open_questions" if point.section == UNANSWERED else point.section
            sections[section].append(line(point))
    return {"summary": "\n".join(line(it) for it in ordered if it in summary), **sections}
