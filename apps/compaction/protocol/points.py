"""Finds the points of a stretch of conversation. Each is a quotation, so none is invented."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from apps.compaction.protocol import cues
from apps.compaction.protocol.sentences import LONGEST, Sentence, sentences
from apps.search.analysis import STOP_TERMS, words

OPENING = "opening"  # What the person came for.
UNANSWERED = "unanswered"  # A question, until the other side speaks.
SPEAKERS = ("user", "assistant", "correction")


class Said(NamedTuple):
    ordinal: int
    role: str
    text: str


class Point(NamedTuple):
    section: str
    text: str
    role: str
    ordinal: int
    place: int  # Within its message.
    worth: float
    agreed_in: int = 0  # The ordinal of the yes that made a proposal a decision.


class Reader:
    """Reads messages in order. What was said before is worth less the second time."""

    def __init__(self, kept: Iterable[Point]) -> None:
        self.points = list(kept)
        self.awaits_opening = not self.points
        self.known = {word for it in self.points for word in words(it.text)}
        self.artifacts = {it.text: it for it in self.points if it.section == "artifacts"}
        self.unanswered = [it for it in self.points if it.section == UNANSWERED]
        self.points = [it for it in self.points if it.section not in (UNANSWERED, "artifacts")]
        self.proposal: Point | None = None

    def read(self, messages: Iterable[Said]) -> list[Point]:
        for said in messages:
            if said.role in SPEAKERS:
                self._listen(said)
                self._collect(said, cues.ARTIFACT.findall(said.text), worth=1)
            elif cues.WRITES.match(said.text):
                self._collect(said, cues.WRITTEN.findall(said.text), worth=3)
        return [*self.points, *self.artifacts.values(), *self.unanswered]

    def _collect(self, said: Said, found: list[str], worth: float) -> None:
        for place, name in enumerate(it.rstrip(".,;:") for it in found[:10]):
            if name not in self.artifacts or self.artifacts[name].worth < worth:
                point = Point("artifacts", name, said.role, said.ordinal, place, worth)
                self.artifacts[name] = point

    def _listen(self, said: Said) -> None:
        was_asked = any(it.role != said.role for it in self.unanswered)
        self.unanswered = [it for it in self.unanswered if it.role == said.role][-2:]
        proposal = self.proposal
        is_opening = self.awaits_opening and said.role == "user"
        if is_opening:
            self.awaits_opening = False
            is_small_talk = "!" in said.text[12:]  # Past a greeting.
            is_opening = not is_small_talk or bool(cues.REQUEST.search(said.text.lower()))
        if said.role != "assistant":
            self.proposal = None
        for place, sentence in enumerate(_passages(said.text)):
            plain = sentence.text.lower().replace("’", "'")
            section = _section(said.role, sentence, plain)
            if proposal and not place and said.role == "user" and cues.ASSENT.fullmatch(plain):
                self.points = [it for it in self.points if it[3:5] != proposal[3:5]]
                self.points.append(proposal._replace(agreed_in=said.ordinal))
                continue
            worth = self._worth(sentence, plain, is_answer=was_asked)
            point = Point("timeline", sentence.text, said.role, said.ordinal, place, worth)
            if said.role == "assistant" and not self.proposal and cues.PROPOSAL.search(plain):
                self.proposal = point._replace(section="decisions", worth=worth + 3)
            is_offer = said.role == "assistant" and cues.OFFER.search(plain)
            if not (worth or section) or is_offer or plain.endswith(":"):
                continue
            if is_opening and len(plain) > 30:
                section, is_opening = OPENING, False
            if section:
                lift = 3 if said.role == "assistant" else 6  # What the person lays down binds.
                self.points.append(point._replace(section=section, worth=worth + lift))
            elif not sentence.is_question:
                self.points.append(point)
            if sentence.is_question and not section:
                self.unanswered.append(point._replace(section=UNANSWERED, worth=worth + 3))

    def _worth(self, sentence: Sentence, plain: str, *, is_answer: bool) -> float:
        """How likely it is that someone will ask about it later."""
        content = set(words(sentence.text)) - STOP_TERMS
        pleasantries = len(content & cues.PLEASANTRIES)
        new = content - cues.PLEASANTRIES - self.known
        self.known |= new
        if not new or len(content) - pleasantries < 3 or _is_filler(plain):
            return 0
        names = sum(
            not new.isdisjoint(words("".join(it))) for it in cues.NAME.findall(sentence.text)[:5]
        )
        worth = (
            0.12 * min(len(new), 12)
            + 2.0 * bool(cues.TIME.search(plain))
            + 1.2 * min(names, 3)
            + 1.0 * bool(cues.NUMBER.search(plain))
            + 1.0 * bool(cues.DEED.search(plain))
            + 0.4 * bool(cues.SELF.search(plain))
            + 3.0 * bool(cues.OUTCOME.search(plain))
            + 1.2 * is_answer
        )
        return round(worth / (1 + 0.3 * pleasantries), 2)


def _passages(message: str) -> Iterator[Sentence]:
    """Sentences, each with those after it that lean on it."""
    held: Sentence | None = None
    for sentence in sentences(message):
        if (
            held
            and held.line == sentence.line
            and not (held.is_question or sentence.is_question)
            and len(held.text) + len(sentence.text) < LONGEST
            and cues.REFERS_BACK.match(sentence.text[:12].lower())
            and cues.PLEASANTRIES.isdisjoint(words(f"{held.text} {sentence.text}"))
        ):
            held = held._replace(text=f"{held.text} {sentence.text}")
            continue
        if held:
            yield held
        held = sentence
    if held:
        yield held


def _is_filler(plain: str) -> bool:
    content = set(words(plain)) - STOP_TERMS
    pleasantries = len(content & cues.PLEASANTRIES)
    is_polite = len(content) <= 4 * pleasantries and not cues.TIME.search(plain)
    return is_polite or bool(cues.NARRATION.match(plain))


def _is_sober(plain: str) -> bool:
    """Small talk uses the same words as instructions do: "Never give up!"."""
    if cues.STRESSED.search(plain):
        return True
    return "!" not in plain and cues.PLEASANTRIES.isdisjoint(words(plain)[2:])


def _section(role: str, sentence: Sentence, plain: str) -> str:
    if role == "correction":
        return "warnings"
    heading = sentence.heading.lower() if sentence.is_item else ""
    for section, cue in cues.SECTIONS.items():
        if heading and cue.search(heading):
            return section
    if not _is_sober(plain):
        return ""
    for section, cue in cues.SECTIONS.items():
        # Only the person sets requirements, and a question settles nothing.
        is_possible = section == "open_questions" or not (
            sentence.is_question or (section == "requirements" and role != "user")
        )
        if is_possible and cue.search(plain):
            return section
    return ""
