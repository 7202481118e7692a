"""What stands beside a session's messages: its compactions, and its events in plain words."""

from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

import orjson
from django.db.models.functions import Left
from django.template.defaultfilters import pluralize

from apps.audit.models import Event
from apps.core.paging import PageQuery, page
from apps.recording.models import Compaction, Session
from apps.recording.services.session_tokens import DEFAULT_NAME_ENDING
from apps.tokens.models import Token

DEEDS = {
    "session.created": "created the session",
    "session.renamed": "renamed the session",
    "session.updated": "changed its {fields}",
    "session.archived": "moved it to the trash",
    "session.restored": "restored it",
    "session.shared": "made it public",
    "session.unshared": "made it private",
    "token.created": "created {count} token{s}",
    "token.renamed": "renamed {count} token{s}",
    "token.revoked": "revoked {count} token{s}",
    "token.deleted": "deleted {count} token{s}",
    "message.appended": "added {count} message{s}",
    "message.edited": "made {count} edit{s}",
    "message.redacted": "made {count} redaction{s}",
    "message.deleted": "deleted {count} message{s}",
    "compaction.recorded": "recorded {count} compaction{s}",
}
SECTIONS = ("timeline", "decisions", "requirements", "open_questions", "artifacts", "warnings")


class Line(NamedTuple):
    who: str
    deed: str
    at: datetime


def latest_event_id(session_id: str) -> str:
    """Read it before the session, so that a change between the two is not missed."""
    events = Event.objects.filter(session_id=session_id).order_by("-created_at")
    return events.values_list("pk", flat=True).first() or ""


def events(session: Session, cursor: str = "") -> dict[str, Any]:
    found, next_cursor = page(
        Event.objects.filter(session_id=session.id), PageQuery(cursor=cursor, limit=20)
    )
    agents = {event.actor_token_id for event in found if event.actor.startswith("ai:")}
    names = dict(Token.objects.filter(pk__in=agents).values_list("pk", "name"))
    lines = []
    for (action, _, _), run in groupby(found, lambda it: (it.action, it.actor, it.actor_member_id)):
        alike = list(run)
        count = sum(event.details.get("count", 1) for event in alike)
        changed = {name for event in alike for name in event.details.get("fields", ())}
        fields = " and ".join(sorted(name.removesuffix("_id") for name in changed))
        deed = DEEDS.get(action, action).format(
            count=f"{count:,}", s=pluralize(count), fields=fields
        )
        lines.append(Line(_who(alike[0], session, names), deed, alike[0].created_at))
    return {"lines": lines, "next_cursor": next_cursor}


def _who(event: Event, session: Session, token_names: dict[str, str]) -> str:
    if event.actor.startswith("ai:"):
        name = token_names.get(event.actor_token_id)
        is_chosen = name and DEFAULT_NAME_ENDING not in name
        return f"An agent ({name})" if is_chosen else "An agent"
    if event.actor_member_id:
        return "You" if event.actor_member_id == session.owner_id else "An admin"
    return "Retinue"


def compactions(session: Session, cursor: str = "") -> dict[str, Any]:
    rows = Compaction.objects.filter(session_id=session.id).only("created_at")
    found, next_cursor = page(
        rows.annotate(opening=Left("summary", 160)), PageQuery(cursor=cursor, limit=5)
    )
    return {"compactions": found, "next_cursor": next_cursor}


def sections(compaction: Compaction) -> list[tuple[str, list[str]]]:
    """Agents may put any JSON into these fields."""
    values = ((name.replace("_", " ").capitalize(), getattr(compaction, name)) for name in SECTIONS)
    return [
        (title, [_as_line(item) for item in (value if isinstance(value, list) else [value])])
        for title, value in values
        if value
    ]


def _as_line(item: Any) -> str:
    if isinstance(item, dict):
        return "; ".join(f"{key}: {_as_line(value)}" for key, value in item.items())
    return item if isinstance(item, str) else orjson.dumps(item).decode()
