"""What private context had to do with an answer that is already made. For the person alone."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from apps.consent.protocol import fields
from apps.context.protocol import flags

SHORTEST_TELLING_TEXT = 6
TEXTS_PER_KEY = 10
CHOICES = (*fields.PUBLIC_CHOICES, *fields.PREFERENCES)


def influenced(private: Mapping[str, Any], sent_flags: Mapping[str, bool]) -> int:
    """The private entries that raised a flag which went out."""
    if not any(sent_flags.values()):
        return 0
    reasons = flags.reasons(private)
    return len({key for flag, is_set in sent_flags.items() if is_set for key in reasons[flag]})


def exposed(private: Mapping[str, Any], sent: Mapping[str, Any]) -> int:
    """The private entries that went out: under their name, or word for word in another field."""
    # A choice from a list, such as `medium`, equals a private word only by chance.
    text = "\n".join(_texts([it for name, it in sent.items() if name not in CHOICES])).casefold()
    return sum(
        (key in sent and sent[key] == value)
        or any(
            len(it) >= SHORTEST_TELLING_TEXT and it.casefold() in text
            for it in islice(_texts(value), TEXTS_PER_KEY)
        )
        for key, value in private.items()
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
