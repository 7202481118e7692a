"""The sidebar's topics and sessions. It loads the same few rows however many a person has."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Case, Count, F, QuerySet, When

from apps.recording.access import own_sessions, own_topics, readable_sessions, shared_topics
from apps.recording.models import Session
from apps.tenants.actors import Actor

RECENT = 50
MORE = 100
FIELDS = ("id", "title", "public", "owner_id", "group")


@dataclass
class Group:
    id: str  # Empty for the sessions without a topic.
    title: str
    description: str = ""
    shared: bool = False
    owner: str = ""  # Set for someone else's topic.
    count: int = 0
    sessions: list[dict[str, Any]] = field(default_factory=list)

    @property
    def has_more(self) -> bool:
        return self.count > len(self.sessions)


def _listed(sessions: QuerySet[Session]) -> QuerySet[Any]:
    """Sessions of a trashed topic are not trash themselves, so they show without a topic."""
    group = Case(When(topic__archived_at=None, then=F("topic_id")))
    return sessions.filter(archived_at=None).annotate(group=group).order_by("-updated_at", "pk")


def groups(actor: Actor, current: Session | None) -> tuple[list[Group], list[Group]]:
    """The person's own groups, and the topics that others share."""
    own = _listed(own_sessions(actor))
    recent = list(own.values(*FIELDS)[:RECENT])
    if current and not current.archived and all(row["id"] != current.id for row in recent):
        group = current.topic_id if current.topic_title else None
        recent.append({"id": current.id, "title": current.title, "public": current.public})
        recent[-1] |= {"owner_id": current.owner_id, "group": group}
    shown = defaultdict(list)
    for row in recent:
        shown[row["group"] or ""].append(row)
    counts = dict(own.order_by().values_list("group").annotate(count=Count("*")))
    topics = own_topics(actor).filter(archived_at=None).order_by("created_at")
    mine = [Group(*row) for row in topics.values_list("id", "title", "description", "shared")]
    mine.append(Group("", "No topic"))
    others = shared_topics().exclude(owner_id=actor.person_id).order_by("created_at")
    theirs = [
        Group(topic_id, title, owner=owner, count=len(shown[topic_id]) + 1)
        for topic_id, title, owner in others.values_list("id", "title", "owner__user__email")
    ]
    for each in mine:
        each.count = counts.get(each.id or None, 0)
    for each in (*mine, *theirs):
        each.sessions = shown[each.id]
    return mine, theirs


def more(actor: Actor, topic_id: str, offset: int) -> tuple[list[dict[str, Any]], bool]:
    if topic_id:
        sessions = _listed(readable_sessions(actor)).filter(topic_id=topic_id)
    else:
        sessions = _listed(own_sessions(actor)).filter(group=None)
    rows = list(sessions.values(*FIELDS)[offset : offset + MORE + 1])
    return rows[:MORE], len(rows) > MORE
