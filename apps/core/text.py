"""Text as both databases can hold it, and times as the API writes them."""

import re
from datetime import datetime

import orjson

from apps.core.errors import Invalid

REPLACED_WARNING = "NUL characters or lone surrogates were replaced with U+FFFD."

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def warn(warnings: list[str], warning: str) -> None:
    if warning not in warnings:
        warnings.append(warning)


def decode(data: bytes, warnings: list[str]) -> str:
    try:
        return clean(data.decode("utf-8-sig", "surrogatepass"), warnings)
    except UnicodeDecodeError as error:
        raise Invalid(
            f"The text is not UTF-8: byte {error.start} is 0x{error.object[error.start]:02X}.",
            "Save or send it as UTF-8.",
        ) from None


def clean(text: str, warnings: list[str]) -> str:
    """Replace what PostgreSQL refuses: NUL and lone surrogates."""
    if "\x00" not in text:
        try:
            text.encode()  # Several times faster than searching for surrogates.
        except UnicodeEncodeError:
            pass
        else:
            return text
    warn(warnings, REPLACED_WARNING)
    return _SURROGATE.sub("\ufffd", text.replace("\x00", "\ufffd"))


def single_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def longer_than(text: str, limit: int) -> bool:
    """Limits count UTF-16 units, as PCP's do."""
    return len(text) * 2 > limit and len(text.encode("utf-16-le", "surrogatepass")) > limit * 2


def timestamp(utc: datetime) -> str:
    # A third of the time of `isoformat`, which a page of messages calls for each.
    text = orjson.dumps(utc).decode()
    return f"{text[1:24]}Z" if utc.microsecond else f"{text[1:20]}.000Z"
