"""A session's events, in plain words."""

from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from django.template.defaultfilters import pluralize

from apps.audit.models import Event
from apps.core.paging import PageQuery, page
from apps.recording.models import Session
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
    "compaction.requested": "asked for a compaction",
    "compaction.deleted": "deleted {count} compaction{s}",
    "compaction.confirmed": "kept {count} compaction{s}",
    "compaction.sent_to_model": "sent {count} passage{s} to the model",
    "compaction.model_failed": "got no compaction from the model",
}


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
