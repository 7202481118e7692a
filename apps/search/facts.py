"""The wording by which English states a fact, and asks for a fact of some kind."""

import re
from enum import IntFlag, auto

from apps.search import analysis
from apps.search.english import IRREGULAR, NUMBER_WORDS, TIME_WORDS

READ_OF_EACH = 1500  # A longer text has every kind somewhere.


class Fact(IntFlag):
    TIME = auto()
    NUMBER = auto()
    NAME = auto()
    DEED = auto()


_ASKED_BY = {
    Fact.TIME: re.compile(r"^\W*when\b|\b(?:how long|wh(?:at|ich) (?:day|date|time|month|year))\b"),
    Fact.NUMBER: re.compile(r"\bhow (?:many|much|long|old|often|big|far)\b"),
    Fact.NAME: re.compile(r"\b(?:where|who|which|names?|named|called)\b"),
}
_TIMES = frozenset(form for word in TIME_WORDS.split() for form in (word, f"{word}s"))
_DIGIT = re.compile(r" \d")
# A capital inside a sentence, though not after "Hello" or a comma, or anything in quotes.
_NAME = re.compile(r""" [a-z]+ [A-Z][a-z]|["“`]\w""")
_DOING = re.compile(r" (?:i|we) (?:ve |have )?(?:\w+ly |just |also |even )?(\w+)")


def asked_for(question: str) -> Fact:
    lower = question.lower()
    return Fact(sum(fact for fact, wording in _ASKED_BY.items() if wording.search(lower)))


def stated(text: str) -> Fact:
    text = text[:READ_OF_EACH]
    plain = analysis.plain(text)
    words = set(plain.split())
    return Fact(
        Fact.TIME * (not _TIMES.isdisjoint(words))
        + Fact.NUMBER * bool(words.intersection(NUMBER_WORDS) or _DIGIT.search(plain))
        + Fact.NAME * bool(_NAME.search(text))
        + Fact.DEED * any(map(_is_past, _DOING.findall(plain)))
    )


def _is_past(verb: str) -> bool:
    return verb in IRREGULAR or verb in ("had", "did") or (verb.endswith("ed") and verb != "need")
