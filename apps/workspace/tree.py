"""The sidebar's topics and sessions. It loads the same few sessions however many a person has."""

from collections import defaultdict
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, QuerySet, When

from apps.recording.access import own_sessions, own_topics, readable_sessions, shared_topics
from apps.recording.models import Session
from apps.tenants.actors import Actor

RECENT = 50
MORE = 100
FIELDS = ("id", "title", "public", "owner_id")


class Row(NamedTuple):
    id: str
    title: str
    public: bool
    is_mine: bool
    is_current: bool


class Group(NamedTuple):
    id: str  # Empty for the sessions without a topic.
    sessions: tuple[Row, ...]
    has_more: bool
    title: str = ""
    description: str = ""
    shared: bool = False
    owner: str = ""  # Set for someone else's topic.


def _listed(sessions: QuerySet[Session]) -> QuerySet[Any]:
    """Sessions of a trashed topic are not trash themselves, so they show without a topic."""
    group = Case(When(topic__archived_at=None, then=F("topic_id")))
    return sessions.filter(archived_at=None).annotate(group=group).order_by("-updated_at", "pk")


def _row(actor: Actor, current_id: str, id: str, title: str, public: bool, owner_id: str) -> Row:
    return Row(id, title, public, owner_id == actor.member_id, id == current_id)


def groups(actor: Actor, current: Session | None) -> tuple[list[Group], list[Group]]:
    """The person's own groups, and the topics that others share."""
    own = _listed(own_sessions(actor))
    recent = list(own.values_list(*FIELDS, "group")[:RECENT])
    if current and not current.archived and all(found[0] != current.id for found in recent):
        topic_id = current.topic_id if current.topic_title else None
        recent.append((*(getattr(current, name) for name in FIELDS), topic_id))
    shown: dict[str, tuple[Row, ...]] = defaultdict(tuple)
    for *fields, topic_id in recent:
        shown[topic_id or ""] += (_row(actor, current.id if current else "", *fields),)
    counts = dict(own.order_by().values_list("group").annotate(count=Count("*")))
    topics = own_topics(actor).filter(archived_at=None).order_by("created_at")
    headings: list[Any] = list(topics.values_list("id", "title", "description", "shared"))
    if headings or recent:
        headings.append(("", "No topic" if headings else "Sessions"))
    mine = [
        Group(id, shown[id], counts.get(id or None, 0) > len(shown[id]), *heading)
        for id, *heading in headings
    ]
    others = shared_topics().exclude(owner_id=actor.person_id).order_by("created_at")
    theirs = [
        Group(id, shown[id], True, title, owner=owner)
        for id, title, owner in others.values_list("id", "title", "owner__user__email")
    ]
    return mine, theirs


def more(actor: Actor, topic_id: str, offset: int, current_id: str) -> Group:
    if topic_id:
        sessions = _listed(readable_sessions(actor)).filter(topic_id=topic_id)
    else:
        sessions = _listed(own_sessions(actor)).filter(group=None)
    found = list(sessions.values_list(*FIELDS)[offset : offset + MORE + 1])
    rows = tuple(_row(actor, current_id, *fields) for fields in found[:MORE])
    return Group(topic_id, rows, len(found) > MORE)
