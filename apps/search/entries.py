"""What the index holds of one text: its terms, and a number that says enough to score it.

From its high bits down, the number has the session's number, the slot in the session, the
text's size and three flags. So a first ranking needs nothing from the database but numbers.
"""

import math
import re
import zlib
from datetime import datetime
from typing import NamedTuple

from apps.search import analysis, labels

SESSION_SHIFT, SLOT_SHIFT = 36, 8
# A message's slot is its ordinal.
TITLE_SLOT, FIRST_COMPACTION_SLOT = 0, 1 << 27
ASKS, ASIDE, FIRST_PERSON = 1, 2, 4
TRAITS = (1 << SLOT_SHIFT) - 1
SIZES_A_DOUBLING = 2
# One message in so many is labelled, to tell how common a word is without counting them all.
SAMPLE = 64
STRETCH = 256  # Ordinals that share a label, by which a search can keep to the latest messages.

_FIRST_PERSON = analysis.terms("I my we our")
# As transcripts, minutes and support chats open a turn: "Ada:", "[10:42] **Ada Byron**: ".
_SPEAKER = re.compile(r"[\W\d]{0,24}([^\W\d]{1,30}(?:\.? [^\W\d]{1,30}){0,2})[*\]]{0,2}:[\s*]")


class Draft(NamedTuple):
    id: int
    terms: set[str]
    at: datetime
    compaction_id: str | None = None


def entry_id(session: int, slot: int, traits: int = 0) -> int:
    return session << SESSION_SHIFT | slot << SLOT_SHIFT | traits


def slot_of(entry: int) -> int:
    return (entry & (1 << SESSION_SHIFT) - 1) >> SLOT_SHIFT


def size_of(traits: int) -> float:
    """In characters, roughly."""
    return float(2 ** ((traits >> 3) / SIZES_A_DOUBLING))


def _traits(role: str, text: str, terms: set[str]) -> int:
    size = min(31, round(SIZES_A_DOUBLING * math.log2(len(text) + 1)))
    asks = text.rstrip().endswith(("?", "\uff1f"))
    if role in ("tool", "system"):
        return size << 3 | ASIDE
    return size << 3 | ASKS * asks | FIRST_PERSON * (not terms.isdisjoint(_FIRST_PERSON))


def of_message(session: int, ordinal: int, role: str, model: str, at: datetime, text: str) -> Draft:
    terms = analysis.terms(text)
    terms.update(
        (labels.session(session), labels.stretch(session, ordinal // STRETCH)),
        (labels.role(role), labels.model(model)),
        (labels.month(at.month), labels.month(at.month, at.year), labels.day(at.month, at.day)),
    )
    if opening := _SPEAKER.match(text):
        terms.update(map(labels.speaker, analysis.words(opening[1])))
    if zlib.crc32(text[:200].encode(), ordinal) % SAMPLE == 0:
        terms.add(labels.SAMPLED)
    return Draft(entry_id(session, ordinal, _traits(role, text, terms)), terms, at)


def beside(term: str) -> str:
    """Titles and compactions have terms of their own, so they count in no message's score."""
    return f"beside:{term}"


def of_title(session: int, at: datetime, text: str) -> Draft:
    terms = {*map(beside, analysis.terms(text)), labels.session(session)}
    return Draft(entry_id(session, TITLE_SLOT), terms, at)


def of_compaction(entry: int, id: str, model: str, at: datetime, text: str) -> Draft:
    about = labels.session(entry >> SESSION_SHIFT), labels.model(model)
    return Draft(entry, {*map(beside, analysis.terms(text)), *about}, at, id)
