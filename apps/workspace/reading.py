"""A screenful of a session's messages, at a cost that depends on neither's size."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.safestring import SafeString

from apps.core import markdown
from apps.core.errors import NotFound
from apps.recording import storage
from apps.recording.formats.conversation import UNKNOWN
from apps.recording.models import Message, Session

MOST_MESSAGES = 24
# Rendering Markdown is most of a page's time, so a screenful also ends after this much text.
MOST_CHARACTERS = 5000
OPENING = 4000

SPEAKERS = {"user": "You", "assistant": "Assistant", "correction": "Correction"}
ASIDES = {
    "reasoning": ("Reasoning", "brain"),
    "tool_call": ("Tool call", "wrench"),
    "tool_result": ("Tool result", "wrench"),
    "context": ("Context", "file-text"),
    "tool": ("Tool", "wrench"),
    "system": ("System", "file-text"),
}
COLUMNS = (
    *("id", "ordinal", "position", "role", "kind", "base_model", "metadata__attachments"),
    *("provider_timestamp", "created_at", "edited_at"),
)


class Shown:
    """A message as a page shows it."""

    def __init__(self, row: dict[str, Any], text: str, *, is_cut: bool) -> None:
        self.id, self.ordinal, self.position = row["id"], row["ordinal"], row["position"]
        self.role = row["role"]
        self.edited_at = row["edited_at"].isoformat() if row["edited_at"] else ""
        self.model = "" if row["base_model"] == UNKNOWN else row["base_model"]
        self.text, self.is_cut = text, is_cut
        self.is_folded = self.role in ASIDES and row["kind"] != "unlabelled"
        if self.is_folded:
            self.speaker, self.icon = ASIDES.get(row["kind"]) or ASIDES[self.role]
        else:
            self.speaker = "Unknown speaker" if row["kind"] == "unlabelled" else SPEAKERS[self.role]
        time = timezone.localtime(row["provider_timestamp"] or row["created_at"])
        self.iso_time, self.time = time.isoformat(), f"{time.day} {time:%b %Y, %H:%M}"
        self.time_meaning = f"{'Said' if row['provider_timestamp'] else 'Recorded'}, {time:%Z}"
        attached = row["metadata__attachments"]
        self.attachments = [
            {"title": it.get("title") or "Attachment", "url": _web_address(it.get("download_url"))}
            for it in (attached[:20] if isinstance(attached, list) else [])
            if isinstance(it, dict)
        ]

    def html(self) -> SafeString:
        return markdown.render(self.text)


def _web_address(url: object) -> str:
    return url if isinstance(url, str) and url.startswith(("https://", "http://")) else ""


@dataclass
class Window:
    messages: list[Shown]
    has_earlier: bool = False
    has_later: bool = False


def _rows(session: Session) -> QuerySet[Message]:
    return Message.objects.filter(session_id=session.id, position__lte=session.last_ordinal)


def _screenful(session: Session, position: int, step: int) -> tuple[list[Shown], bool]:
    """Those past the position, nearest first, and whether there are more."""
    rows = _rows(session).order_by("position" if step > 0 else "-position")
    openings = rows.values(*COLUMNS, opening=Left("content", OPENING + 1))

    def fetch(span: int) -> list[Any]:
        low, high = sorted((position + step, position + step * span))
        return list(openings.filter(position__range=(low, high))[: MOST_MESSAGES + 1])

    furthest = session.last_ordinal - position if step > 0 else position - 1
    found = storage.nearest(fetch, count=MOST_MESSAGES + 1, furthest=furthest)
    shown: list[Shown] = []
    characters = 0
    for row in found[:MOST_MESSAGES]:
        message = Shown(row, row["opening"][:OPENING], is_cut=len(row["opening"]) > OPENING)
        characters += 0 if message.is_folded else len(message.text)
        if characters > MOST_CHARACTERS:
            break
        shown.append(message)
    return shown, len(found) > len(shown)


def before(session: Session, position: int) -> Window:
    shown, has_more = _screenful(session, position, -1)
    return Window(shown[::-1], has_earlier=has_more)


def after(session: Session, position: int) -> Window:
    shown, has_more = _screenful(session, position, 1)
    return Window(shown, has_later=has_more)


def latest(session: Session) -> Window:
    return before(session, session.last_ordinal + 1)


def starting_at(session: Session, message_id: str) -> Window | None:
    position = _rows(session).filter(pk=message_id).values_list("position", flat=True).first()
    if position is None:
        return None
    window = after(session, position - 1)
    window.has_earlier = position > 1
    return window


def whole(session: Session, message_id: str) -> Shown:
    row = _rows(session).filter(pk=message_id).values(*COLUMNS, "content").first()
    if row is None:
        raise NotFound("message")
    return Shown(dict(row), row["content"], is_cut=False)
