"""JSON in and out, within the stated limits."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from decimal import Context, Decimal
from typing import Any

import orjson

from apps.core.errors import Invalid, TooLarge
from apps.core.text import REPLACED_WARNING, timestamp, warn

MAX_DEPTH = 64
MAX_VALUES = 1_000_000

# The closing quote is optional so that an unclosed string is read once, not once for each quote.
STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'

_STRING = re.compile(STRING, re.DOTALL)
_SUSPECT_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_ESCAPE = re.compile(
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|(\\u(?:0000|[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
# Its own context reads an exponent that is out of range as NaN, where `Decimal` would raise.
_EXACT = json.JSONDecoder(parse_float=lambda text: Decimal(text, Context(traps=[])))


class BrokenJson(Invalid):
    pass


def loads(text: str, warnings: list[str], *, decimals: bool = False) -> Any:
    """With `decimals`, a number that is no integer is read exactly, as a `Decimal`."""
    refuse_too_many_values(text)
    if _SUSPECT_ESCAPE.search(text):
        text = _replace_unstorable_escapes(text, warnings)
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "depth limit" in error.msg:
            raise too_deep() from None
        raise BrokenJson(
            f"The JSON is broken at line {error.lineno}, column {error.colno}: {error.msg}.",
            "Send valid JSON, with quotes and line breaks inside strings escaped.",
        ) from None
    refuse_deep_nesting(value)
    return _EXACT.decode(text) if decimals else value


def dumps(value: Any) -> bytes:
    return orjson.dumps(value, default=_encode, option=orjson.OPT_PASSTHROUGH_DATETIME)


def from_database(value: Any) -> orjson.Fragment:
    """A JSON column's value, for `dumps`. PostgreSQL turns 1e30 into too big an integer."""
    return orjson.Fragment(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with every string changed, keys included."""
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value


def _encode(value: object) -> str:
    if isinstance(value, datetime):
        return timestamp(value)
    raise TypeError(type(value))


def _replace_unstorable_escapes(text: str, warnings: list[str]) -> str:
    def replace(escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[0]
        warn(warnings, REPLACED_WARNING)
        return r"\ufffd"

    return _ESCAPE.sub(replace, text)


def refuse_too_many_values(text: str) -> None:
    # Counted before parsing: a parsed value takes some thirty times the memory of `[],`.
    if len(text) <= MAX_VALUES or sum(map(text.count, ",[{")) <= MAX_VALUES:
        return
    structure = _STRING.sub("", text, count=2 * MAX_VALUES)
    if sum(map(structure.count, ",[{")) > MAX_VALUES:
        raise TooLarge(
            f"The JSON holds more than {MAX_VALUES:,} values.", "Send it in several requests."
        )


def refuse_deep_nesting(value: Any) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise too_deep()


def too_deep() -> Invalid:
    return Invalid(
        f"The JSON is nested more than {MAX_DEPTH} levels deep.",
        "Flatten the deep value, or send it as a string.",
    )
