"""Lines a paste up with what a session already holds.

Equal text alone proves nothing: people say "yes" twice. A message is already there when its
source id matches, or when it lies in a run that lines up with stored messages: one that ends at
the session's last message, one of two or more from its first, or one of four or more anywhere.
In doubt, it is new.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

RUN_FROM_START = 2
RUN_ANYWHERE = 4

# Runs are found with `str.find`, so each distinct message becomes one character.
_OTHER = "\0"


class Entry(NamedTuple):
    """A message without its text."""

    fingerprint: int | None  # None stands for any number of stored messages that the paste lacks.
    source: int | None
    is_visible: bool


Pairs = dict[int, int]  # From an index in the paste to an index in what is stored.


def align(stored: Sequence[Entry], paste: Sequence[Entry]) -> Pairs:
    pairs = _pair_by_source(stored, paste)
    taken = set(pairs.values())
    # A copied page has no tool traffic and an API log has; so first try visible turns alone.
    for visible_only in (True, False):
        stored_at = [i for i, entry in enumerate(stored) if entry.is_visible or not visible_only]
        paste_at = [i for i, entry in enumerate(paste) if entry.is_visible or not visible_only]
        for pasted, kept in _runs([stored[i] for i in stored_at], [paste[i] for i in paste_at]):
            if paste_at[pasted] not in pairs and stored_at[kept] not in taken:
                pairs[paste_at[pasted]] = stored_at[kept]
                taken.add(stored_at[kept])
    for step in (1, -1):
        _pair_asides(stored, paste, pairs, taken, step)
    return pairs


def places(pairs: Pairs, paste_length: int) -> dict[int, int | None]:
    """For each new message, the stored one that it goes before. None is the end."""
    found: dict[int, int | None] = {}
    following = None
    for index in reversed(range(paste_length)):
        if index in pairs:
            following = pairs[index]
        else:
            found[index] = following
    return dict(reversed(found.items()))


def _pair_by_source(stored: Sequence[Entry], paste: Sequence[Entry]) -> Pairs:
    by_source = {entry.source: index for index, entry in enumerate(stored)}
    by_both = defaultdict(list)
    for index in reversed(range(len(stored))):
        by_both[stored[index].source, stored[index].fingerprint].append(index)
    uses = Counter(entry.source for entry in paste)
    pairs = {}
    for index, entry in enumerate(paste):
        if entry.source is None:
            continue
        if same := by_both.get((entry.source, entry.fingerprint)):
            pairs[index] = same.pop()
        elif entry.source in by_source and uses[entry.source] == 1:  # A shared id names no message.
            pairs[index] = by_source[entry.source]
    return pairs


def _runs(stored: Sequence[Entry], paste: Sequence[Entry]) -> Iterator[tuple[int, int]]:
    letters = {
        fingerprint: chr(number)
        for number, fingerprint in enumerate({entry.fingerprint for entry in paste}, 1)
    }
    free = "".join(letters.get(entry.fingerprint, _OTHER) for entry in stored)
    wanted = "".join(letters[entry.fingerprint] for entry in paste)
    openings = {free[at : at + RUN_ANYWHERE] for at in range(len(free) - RUN_ANYWHERE + 1)}
    index = matched_until = 0
    while index < len(paste):
        opening = wanted[index : index + RUN_ANYWHERE]
        at, length = _longest_run(free, wanted, index) if opening in openings else (0, 0)
        if not length:
            openings.discard(opening)
            at, length = _run_at_an_edge(free, opening, follows_a_match=index == matched_until)
            if any(_differ(stored[at + n], paste[index + n]) for n in range(length)):
                length = 0
        if length:
            yield from ((index + n, at + n) for n in range(length))
            free = free[:at] + _OTHER * length + free[at + length :]  # Each is matched once.
            matched_until = index + length
        index += length or 1


def _longest_run(free: str, wanted: str, index: int) -> tuple[int, int]:
    at, length, step = -1, RUN_ANYWHERE - 1, 1
    growing = True
    while step:
        run = wanted[index : index + length + step]
        found = free.find(run, max(at, 0)) if len(run) == length + step else -1
        if found >= 0:
            at, length = found, length + step
        growing = growing and found >= 0
        step = step * 2 if growing else step // 2
    if at < 0:
        return 0, 0
    ends_the_session = free.endswith(wanted[index : index + length])
    return (len(free) - length if ends_the_session else at), length


def _run_at_an_edge(free: str, opening: str, *, follows_a_match: bool) -> tuple[int, int]:
    for length in range(len(opening), 0, -1):
        run = opening[:length]
        # A lone "yes" after a question that is not stored answers that question.
        if free.endswith(run) and (length > 1 or follows_a_match or len(free) == 1):
            return len(free) - length, length
        if length >= RUN_FROM_START and free.startswith(run):
            return 0, length
    return 0, 0


def _differ(stored: Entry, pasted: Entry) -> bool:
    return None not in (stored.source, pasted.source) and stored.source != pasted.source


def _pair_asides(
    stored: Sequence[Entry], paste: Sequence[Entry], pairs: Pairs, taken: set[int], step: int
) -> None:
    """Beside a matched turn, equal tool traffic, reasoning and context is the same too."""
    nearby: dict[int | None, list[int]] = {}
    for index in range(len(paste))[::step]:
        if index in pairs:
            nearby = _asides_beside(stored, pairs[index], taken, step)
        elif paste[index].is_visible:
            nearby = {}
        elif equal := nearby.get(paste[index].fingerprint):
            pairs[index] = equal.pop()
            taken.add(pairs[index])


def _asides_beside(
    stored: Sequence[Entry], at: int, taken: set[int], step: int
) -> dict[int | None, list[int]]:
    """By fingerprint, the nearest last."""
    found = []
    while 0 <= (at := at + step) < len(stored) and not stored[at].is_visible and at not in taken:
        found.append(at)
    nearby = defaultdict(list)
    for at in reversed(found):
        nearby[stored[at].fingerprint].append(at)
    return nearby
