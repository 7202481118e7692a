"""Orders messages. A set of clauses is a mask, with a bit for each.

The base is BM25. In a conversation the words of a question are often spread over
turns, so a message also gets a share for the clauses that its neighbours and its session have.
"""

import math
from collections.abc import Iterable, Mapping
from functools import cache

from apps.search import entries
from apps.search.entries import SESSION_SHIFT, SLOT_SHIFT, TRAITS
from apps.search.passages import Match
from apps.search.question import Question
from apps.search.retrieval import Evidence

LENGTH_EFFECT = 0.16  # BM25's k1 b / (1 + k1), for k1 = 1.2 and b = 0.3.
# By distance, largest first. Two turns away is the same speaker, who tends to stay on a subject.
NEIGHBOUR_SHARES = ((-2, 0.4), (2, 0.3), (-1, 0.25), (1, 0.25), (-3, 0.15), (3, 0.15))
ANSWER_SHARE = 0.8  # Of the message before, if that asks something.
REPEAT_SHARE = 0.3  # Of a neighbour's share, for a clause that the message has itself.
SESSION_SHARE = 0.4
PERIOD_SHARE = 1.5
COVERAGE_LIFT = 0.15
# These three need the text, so they only reorder the messages that are read.
REPETITION_SHARE, PAIR_LIFT, TIME_LIFT = 0.35, 0.15, 0.3
# What people look for is more often told than asked, and more often said than printed by a tool.
TRAIT_FACTORS = {entries.ASKS: 0.8, entries.FIRST_PERSON: 1.25, entries.ASIDE: 0.7}
LONG_ASIDE = 2000  # A log this long has all of a question's words by chance.
SEEDS = 150


class Ranking:
    def __init__(
        self, question: Question, evidence: Evidence, total: int, recency: Mapping[int, int]
    ) -> None:
        """`recency` gives each session's place, 0 being the latest. It breaks ties."""
        self.recency = recency
        self.weights = [
            math.log(1 + (max(total, n) - n + 0.5) / (n + 0.5)) for n in evidence.counts
        ]
        self.weight = cache(self._weight)
        self.every = (1 << len(question.clauses)) - 1
        self.phrases = sum(1 << n for n, it in enumerate(question.clauses) if it.phrase)
        self.masks: dict[int, int] = {}
        for n, ids in enumerate(evidence.postings):
            bit, masks = 1 << n, self.masks
            for entry in ids if bit & self.every else ids & masks.keys():
                masks[entry] = masks.get(entry, 0) | bit
        self.places = {entry >> SLOT_SHIFT: entry for entry in self.masks}
        # The median, since one pasted file would move a mean far.
        sizes = sorted([entry & TRAITS for entry in self.masks]) or [0]
        self.norms = _norms(sizes[len(sizes) // 2] >> 3 << 3)
        weight, every, norms = self.weight, self.every, self.norms
        self.own = {
            it: weight(mask & every) * norms[it & TRAITS] for it, mask in self.masks.items()
        }
        self.by_own_score = sorted(self.own, key=self.own.__getitem__)
        self.session_best = {it >> SESSION_SHIFT: self.own[it] for it in self.by_own_score}

    def _weight(self, mask: int) -> float:
        return sum(weight for n, weight in enumerate(self.weights) if mask >> n & 1)

    def candidates(self) -> Iterable[int]:
        """The best first, as far as the index can tell."""
        masks, own, phrases, every = self.masks, self.own, self.phrases, self.every
        ordered = [it for it in self.by_own_score if masks[it] & phrases == phrases]
        whole = [it for it in ordered if masks[it] & every == every]
        seeds = {*self._best(whole), *self._best(ordered)}
        near = (self.places.get((it >> SLOT_SHIFT) + step) for it in seeds for step in (-1, 1, 2))
        seeds.update([it for it in near if it is not None and masks[it] & phrases == phrases])
        yield from sorted(seeds, key=lambda it: self.order(it, Match(masks[it])))
        rest = (it for it in ordered if it not in seeds)
        yield from sorted(rest, key=lambda it: (-own[it], self._age(it)))

    def _best(self, ordered: list[int]) -> list[int]:
        if len(ordered) <= SEEDS:
            return ordered
        own, lowest = self.own, self.own[ordered[-SEEDS]]
        above = [it for it in ordered[-SEEDS:] if own[it] > lowest]
        tied = sorted([it for it in ordered if own[it] == lowest], key=self._age)
        return above + tied[: SEEDS - len(above)]

    def _age(self, entry: int) -> tuple[int, int]:
        return self.recency[entry >> SESSION_SHIFT], -entry

    def order(self, entry: int, match: Match) -> tuple[object, ...]:
        """A key to sort by. No share from others lifts a message over one that has every clause."""
        mask = match.mask & self.every
        is_long_aside = entry & entries.ASIDE and entries.size_of(entry & TRAITS) > LONG_ASIDE
        is_whole = mask == self.every and not is_long_aside
        score = self._score(entry, mask) + REPETITION_SHARE * self.weight(match.repeated)
        score *= 1 + COVERAGE_LIFT * mask.bit_count() / self.every.bit_count()
        score *= 1 + PAIR_LIFT * min(2, match.pairs) + TIME_LIFT * match.tells_when
        return -match.exactness, not is_whole, -round(score, 9), self._age(entry)

    def _score(self, entry: int, mask: int) -> float:
        weight, place = self.weight, entry >> SLOT_SHIFT
        score = weight(mask) * self.norms[entry & TRAITS]
        score += SESSION_SHARE * self.session_best[entry >> SESSION_SHIFT]
        score += PERIOD_SHARE * weight(self.masks[entry] & ~self.every)
        answers = self.places.get(place - 1, 0) & entries.ASKS
        unseen = self.every
        for step, share in ((-1, ANSWER_SHARE), *NEIGHBOUR_SHARES) if answers else NEIGHBOUR_SHARES:
            if (other := self.places.get(place + step)) and (new := self.masks[other] & unseen):
                score += share * (weight(new & ~mask) + REPEAT_SHARE * weight(new & mask))
                unseen &= ~new
        return score * _FACTORS[entry & 7]


_FACTORS = [
    math.prod(it for trait, it in TRAIT_FACTORS.items() if flags & trait) for flags in range(8)
]


@cache
def _norms(usual_traits: int) -> list[float]:
    usual = entries.size_of(usual_traits)
    ratios = (entries.size_of(traits) / usual for traits in range(TRAITS + 1))
    # The floor keeps a rare word in a long answer above a common one in a short remark.
    return [max(0.5, 1 / (1 + LENGTH_EFFECT * (ratio - 1))) for ratio in ratios]
