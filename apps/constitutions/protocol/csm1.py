"""CSM-1: a persona, a level of adherence and scopes, as a short code."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from apps.constitutions.protocol import identity
from apps.core.errors import Invalid

MAX_LENGTH = 45


class Persona(NamedTuple):
    letter: str
    concern: str
    default_adherence: int


# Of two with equal adherence, the earlier prevails.
PERSONAS = {
    "nanny": Persona("N", "child safety", 5),
    "sentinel": Persona("Z", "security and privacy", 4),
    "godparent": Persona("G", "ethics", 4),
    "ambassador": Persona("A", "professional conduct", 3),
    "mediator": Persona("D", "fair resolution", 3),
    "muse": Persona("M", "creativity", 2),
    "custom": Persona("C", "its own rules", 3),
}
BY_LETTER = {persona.letter: name for name, persona in PERSONAS.items()}
LEVELS = ("Minimal", "Relaxed", "Moderate", "Standard", "Strict", "Maximum")
SCOPES = {
    "family": "F",
    "work": "W",
    "privacy": "P",
    "education": "E",
    "technical": "T",
    "official": "O",
    "vulnerable": "V",
    "adult": "A",
    "health": "H",
    "social": "S",
    "religious": "R",
}
NOT_WITH_ADULT = frozenset("FVH")
# Who has the last word on a matter, whatever their level.
PREVAILS = {
    "child_safety": ("nanny", "sentinel"),
    "safety": ("sentinel", "nanny"),
    "privacy": ("sentinel",),
    "security": ("sentinel",),
    "creativity": ("muse",),
    "professional_conduct": ("ambassador",),
}
_NUMBER = "(?:0|[1-9][0-9]{0,2})"
_MICRO = re.compile(
    rf"(.)(.)((?:\+.)*)(?::([A-Z]{{1,8}}))?(?:@({_NUMBER}\.{_NUMBER}\.{_NUMBER}|latest|canary))?"
)


class Code(NamedTuple):
    persona: str
    adherence: int
    scopes: frozenset[str] = frozenset()
    namespace: str | None = None
    version: str | None = None
    token: str | None = None

    @property
    def nano(self) -> str:
        return "+".join([f"{PERSONAS[self.persona].letter}{self.adherence}", *sorted(self.scopes)])

    @property
    def micro(self) -> str:
        namespace = f":{self.namespace}" if self.namespace else ""
        return self.nano + namespace + (f"@{self.version}" if self.version else "")

    @property
    def compact(self) -> str:
        return f"CS1|{self.persona}|{self.adherence}|{self.token}|{','.join(sorted(self.scopes))}"

    def parts(self) -> dict[str, Any]:
        # Without a namespace, a custom persona has no MICRO form.
        is_nameless = self.persona == "custom" and not self.namespace
        tier = "compact" if self.token else "nano" if self.micro == self.nano else "micro"
        canonical = self.compact if is_nameless else self.micro
        return self._asdict() | {
            "canonical": canonical,
            "tier": tier,
            "scopes": sorted(self.scopes),
        }


def parse(text: str) -> Code:
    if text.startswith("CS1|"):
        return _parse_compact(text)
    found = _MICRO.fullmatch(text) if len(text) <= MAX_LENGTH else None
    if not found:
        raise Invalid(
            "A CSM-1 code is a persona, a level and scopes, then perhaps a namespace of 1 to 8 "
            "capitals and a version: N5+E+F:ELEM@1.2.0."
        )
    letter, level, scopes, namespace, version = found.groups()
    persona = persona_of(letter)
    if persona == "custom" and not namespace:
        raise Invalid("The persona C needs a namespace: C3:ACME.")
    return Code(persona, level_of(level), checked_scopes(scopes[1::2]), namespace, version)


def _parse_compact(text: str) -> Code:
    fields = text.split("|")
    if len(fields) != 5 or fields[1] not in PERSONAS:
        raise Invalid("A compact code is written CS1|nanny|5|family.safe.guide|E,F.")
    _, persona, level, token, scopes = fields
    named = str(identity.parse(token))
    return Code(persona, level_of(level), checked_scopes(scopes.split(",")), token=named)


def persona_of(letter: str) -> str:
    if letter not in BY_LETTER:
        raise Invalid(f"A persona is one of {', '.join(BY_LETTER)}.")
    return BY_LETTER[letter]


def level_of(digit: str) -> int:
    if not re.fullmatch("[0-5]", digit):
        raise Invalid("Adherence is a digit from 0 to 5.")
    return int(digit)


def checked_scopes(letters: Sequence[str]) -> frozenset[str]:
    scopes = frozenset(letters)
    if not scopes <= set(SCOPES.values()):
        raise Invalid(f"A scope is one of {', '.join(SCOPES.values())}.")
    if len(scopes) < len(letters):
        raise Invalid("A scope is repeated.")
    if "A" in scopes and scopes & NOT_WITH_ADULT:
        raise Invalid("The adult scope does not go with family, vulnerable or health.")
    return scopes


def letters_of(words: Iterable[str]) -> frozenset[str]:
    """A scope may be any word. Only some have a letter."""
    return frozenset(SCOPES.get(word.lower(), word) for word in words) & set(SCOPES.values())


def combine(codes: Sequence[Code], matter: str = "") -> Code:
    """The highest adherence and every scope, under the persona that prevails."""
    order, first = list(PERSONAS), PREVAILS.get(matter, ())
    ranked = sorted(codes, key=lambda it: (-it.adherence, order.index(it.persona)))
    winner = next((it for name in first for it in ranked if it.persona == name), ranked[0])
    scopes = frozenset(letter for code in codes for letter in code.scopes)
    if scopes & NOT_WITH_ADULT:
        scopes -= {"A"}
    return Code(winner.persona, ranked[0].adherence, scopes, winner.namespace)
