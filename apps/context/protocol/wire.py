"""The wire string, such as `⏰🌅|📍🏡‖🧠focused:4`. Whatever cannot be read is refused."""

import re
import unicodedata

from apps.context.protocol.dimensions import (
    MAX_EXTENDED,
    PERSONAL,
    RELATIONSHIP,
    RELATIONSHIP_FORM,
    SITUATIONAL,
    VARIATION,
    Context,
    Level,
    bare,
    personal_choices,
    read_relationship,
)
from apps.core.errors import Invalid
from apps.core.text import single_line

TIERS = "‖"
MAX_LENGTH = 4096

_SYMBOLS = {name: it.symbol for name, it in SITUATIONAL.items()} | {
    name: it.symbol for name, it in PERSONAL.items()
}
_BY_SYMBOL = {bare(symbol): name for name, symbol in _SYMBOLS.items()}
# Longest first, so that a joined emoji is one value. U+FE0F may follow any character.
_VALUE = {
    name: re.compile(
        "|".join(
            "".join(f"{re.escape(character)}{VARIATION}*" for character in emoji)
            for emoji in sorted(dimension.by_emoji, key=len, reverse=True)
        )
    )
    for name, dimension in SITUATIONAL.items()
}


class WireError(Invalid):
    """It never repeats the text, which is private."""

    def __init__(self, index: int, cause: str) -> None:
        position = index + 1
        message = f"The wire string is invalid at position {position}: {cause}."
        detail = {"code": "invalid_wire", "path": [], "message": message, "position": position}
        step = "Positions count Unicode code points from 1."
        super().__init__(message, step, details=[detail], position=position)


def encode(context: Context) -> str:
    situational = "|".join(
        dimension.symbol + "".join(dimension.emoji.get(value, value) for value in values)
        for name, dimension in SITUATIONAL.items()
        if (values := context.situational.get(name))
    )
    personal = "|".join(
        dimension.symbol + level.value + (f":{level.stated}" if level.stated else "")
        for name, dimension in PERSONAL.items()
        if (level := context.personal.get(name))
    )
    return situational + (TIERS + personal if personal else "")


def decode(text: str) -> Context:
    if len(text) > MAX_LENGTH:
        raise WireError(MAX_LENGTH, f"it is longer than {MAX_LENGTH} characters")
    divide = text.find(TIERS)
    if divide != text.rfind(TIERS):
        raise WireError(text.index(TIERS, divide + 1), f"{TIERS} may appear only once")
    context = Context()
    start = 1 if divide == 0 else 0
    for group in re.split(f"[|{TIERS}]", text[start:]) if text else ():
        name = _dimension(group, start, context)
        body = group[1:].lstrip(VARIATION)
        at = start + len(group) - len(body)
        if name in PERSONAL:
            context.personal[name] = _level(name, body, at)
        elif 0 <= divide < start:
            raise WireError(start, f"{name} is situational, so it belongs before {TIERS}")
        else:
            context.situational[name] = _values(name, body, at)
        start += len(group) + 1
    return context


def _dimension(group: str, at: int, found: Context) -> str:
    name = _BY_SYMBOL.get(group[:1])
    if name is None:
        symbols = ", ".join(f"{symbol} {name}" for name, symbol in _SYMBOLS.items())
        raise WireError(at, f"a dimension must start here, with one of {symbols}")
    if name in found.situational or name in found.personal:
        raise WireError(at, f"{name} appears twice")
    return name


def _values(name: str, body: str, at: int) -> tuple[str, ...]:
    if name == RELATIONSHIP:
        if relationship := read_relationship(body):
            return (relationship,)
        raise WireError(at, f"{name} takes {RELATIONSHIP_FORM}")
    dimension = SITUATIONAL[name]
    values: list[str] = []
    index = 0
    while index < len(body) or not values:
        emoji = _VALUE[name].match(body, index)
        if emoji is None:
            raise WireError(at + index, f"{name} takes these values: {dimension.choices}")
        values.append(dimension.by_emoji[bare(emoji[0])])
        index = emoji.end()
    return tuple(dict.fromkeys(values))


def _level(name: str, body: str, at: int) -> Level:
    value, *rest = body.split(":", 2)
    if value not in PERSONAL[name].weights:
        raise WireError(at, personal_choices(name))
    if not rest:
        return Level(value)
    at += len(value) + 1
    if rest[0] not in ("1", "2", "3", "4", "5"):
        raise WireError(at, "the intensity must be 1, 2, 3, 4 or 5")
    extended = single_line(unicodedata.normalize("NFC", "".join(rest[1:])))
    if rest[1:] and not 0 < len(extended) <= MAX_EXTENDED:
        raise WireError(at + 2, f"a sub-signal has 1 to {MAX_EXTENDED} characters")
    return Level(value, int(rest[0]), extended)
