"""Fills a declared sentence. `audit.registry.declare` describes its form."""

import re
from collections.abc import Mapping
from typing import Any

_PLACE = re.compile(r"\{(\w+)(?::([\w ]+))?\}")
_PIECE = re.compile(rf"\[([^\[\]]*)\]|{_PLACE.pattern}")


class Name(str):
    """Text that someone chose. It is shown as it is."""


class Unknown(Name):
    """It stands in where a sentence needs a name. An optional part is left out instead."""

    def __bool__(self) -> bool:
        return False


def _words(value: Any, noun: str | None) -> str:
    if noun and isinstance(value, int):
        return f"{value:,} {noun}{'' if value == 1 else 's'}"
    if isinstance(value, list | tuple):
        *most, last = [_words(it, None) for it in value] or ["nothing"]
        return f"{', '.join(most)} and {last}" if most else last
    if isinstance(value, str) and not isinstance(value, Name):
        return value.removesuffix("_id").replace("_", " ")
    return "something" if value is None else str(value)


def fill(sentence: str, values: Mapping[str, Any]) -> str:
    """In one pass, so that braces in a name are not filled in their turn."""

    def replace(piece: re.Match[str]) -> str:
        optional, name, noun = piece.groups()
        if optional is None:
            return _words(values.get(name), noun)
        is_known = all(values.get(it) for it, _ in _PLACE.findall(optional))
        return fill(optional, values) if is_known else ""

    return _PIECE.sub(replace, sentence)
