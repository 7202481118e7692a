"""Names that match whatever their case, spacing or Unicode form."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from apps.core.text import single_line

# Unicode's default ignorable code points, which draw nothing.
_UNSEEN = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def fold_text(name: str) -> str:
    """Unicode's compatibility caseless form (D146), without what cannot be seen."""
    name = unicodedata.normalize("NFD", _UNSEEN.sub("", name)).casefold()
    name = unicodedata.normalize("NFKD", name).casefold()
    return single_line(unicodedata.normalize("NFKC", name))


fold = lru_cache(maxsize=4096)(fold_text)  # For names, which are short.


def matches(patterns: Iterable[str], name: str) -> bool:
    """`*` stands for any text, and nothing else is special."""
    folded = fold(name)
    return any(_fits(fold(it), folded) for it in patterns)


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(name) - len(last)
    for part in middle:
        at = name.find(part, at, end)
        if at < 0:
            return False
        at += len(part)
    return at <= end and name.startswith(first) and name.endswith(last)
