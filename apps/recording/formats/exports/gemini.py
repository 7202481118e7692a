"""Gemini's activity in Google Takeout: one record for each exchange, newest first."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2s
from typing import Any, NamedTuple

from apps.recording.formats import parts
from apps.recording.formats.arrays import original_time
from apps.recording.formats.conversation import Turn
from apps.recording.formats.exports import markup
from apps.recording.formats.exports.chat import Chat, Record, described, fields, records, string

GAP_SECONDS = 30 * 60
PROMPTED = "Prompted"
GUESSED = "Takeout does not say which prompts belong together, so the grouping by time is a guess."
TRANSLATED = "The word before each prompt is translated. The commonest one was taken for it."

_LINK = re.compile(r"gemini\.google\.com/(?:u/\d+/)?app/(?:c/)?([\w-]{1,100})")
# A translated prefix may have several words. It ends at a no-break space or a colon.
_PREFIX = re.compile(r"Prompted(?=\s|$)|[^\u00a0:：\n]{1,40}+(?:\u00a0?[:：]|(?=\u00a0))|\S{1,40}+")


class Exchange(NamedTuple):
    """What grouping needs of a record, so that a whole file's fit in memory."""

    place: int
    time: float | None
    chat_id: str
    prefix: str
    is_answered: bool


class Group(NamedTuple):
    chat_id: str
    places: list[int]


def is_activity(record: Any) -> bool:
    names = parts.as_text([fields(record).get(key) for key in ("header", "products")]).lower()
    return ("gemini" in names or "bard" in names) and "title" in record


def outline(record: Record, place: int) -> Exchange:
    time = original_time(record.get("time"))
    about = {key: it for key, it in record.items() if key not in ("title", "safeHtmlItem")}
    link = _LINK.search(parts.as_text(about))
    prefix = _PREFIX.match(string(record.get("title")))
    return Exchange(
        place,
        time.timestamp() if time else None,
        link[1] if link else "",
        prefix[0] if prefix else "",
        bool(record.get("safeHtmlItem")),
    )


def prompt_prefix(exchanges: Sequence[Exchange]) -> str:
    """What the titles of prompts start with in this file's language."""
    if any(it.prefix == PROMPTED for it in exchanges):
        return PROMPTED
    answered = Counter(it.prefix for it in exchanges if it.is_answered)
    if not answered:
        return PROMPTED
    prefix, count = answered.most_common(1)[0]
    # A colon in the prompt itself makes a one-word prefix look longer.
    return prefix if 2 * count > answered.total() else (prefix.split() or [""])[0]


def groups(exchanges: Sequence[Exchange], prefix: str) -> list[Group]:
    """The prompts as conversations, oldest first. One without a time stays by its neighbour."""
    timed, time = [], 0.0
    for it in reversed(exchanges):
        time = it.time or time
        if it.prefix.startswith(prefix) or (it.is_answered and prefix != PROMPTED):
            timed.append((time, it))
    found: dict[object, Group] = {}
    guess, last = 0, None
    for time, it in sorted(timed, key=lambda pair: pair[0]):
        if not it.chat_id:
            guess += last is None or time - last > GAP_SECONDS
            last = time
        found.setdefault(it.chat_id or guess, Group(it.chat_id, [])).places.append(it.place)
    return list(found.values())


def read(activity: Iterable[Record], chat_id: str, prefix: str) -> Chat:
    chat = Chat(is_stretch=True)
    for record in activity:
        prompt = string(record.get("title")).removeprefix(prefix).strip()
        files = record.get("attachedFiles") or record.get("imageFile") or []
        attached = [{"title": string(it)} for it in (files if isinstance(files, list) else [files])]
        asked = Turn("user", prompt or parts.placeholder(attached))
        asked.metadata = {"attachments": attached} if attached else None
        pages = (string(item.get("html")) for item in records(record.get("safeHtmlItem")))
        answer = Turn("assistant", "\n\n".join(map(markup.to_markdown, pages)))
        time = original_time(record.get("time"))
        name = time.isoformat() if time else blake2s(prompt.encode(), digest_size=8).hexdigest()
        chat.turns += described([asked], name, time, "google", None)
        chat.turns += described([answer], f"{name}/answer", time, "google", None)
        chat.source = chat.source or f"gemini:{chat_id or name}"
    if not chat_id:
        chat.warn(GUESSED)
    if prefix != PROMPTED:
        chat.warn(TRANSLATED)
    return chat
