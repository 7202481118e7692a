from typing import Any

from django.db import transaction

from apps.constitutions.policy import Subject
from apps.core.text import single_line
from apps.recording.access import UNREAD, access_topic, own_topics
from apps.recording.models import Topic
from apps.recording.payloads import MAX_DESCRIPTION, MAX_TOPIC_TITLE
from apps.recording.services import changes, titles
from apps.recording.services.cleaning import screened
from apps.tenants.actors import Actor


@transaction.atomic
def create(actor: Actor, *, title: str = "", description: str = "") -> Topic:
    titles.lock_titles(actor)
    title, description = _screened(
        actor, None, {"title": title, "description": description}
    ).values()
    title = titles.unused_among(
        own_topics(actor), single_line(title) or "New Topic", MAX_TOPIC_TITLE
    )
    topic = Topic.objects.create(
        organisation_id=actor.organisation_id,
        owner_id=actor.person_id,
        description=description,
        **titles.columns(title),
    )
    changes.record(actor, topic, "created")
    return topic


@transaction.atomic
def update(actor: Actor, topic_id: str, **wanted: Any) -> Topic:
    topic = access_topic(actor, topic_id, lock=True)
    changes.apply(actor, topic, _screened(actor, topic_id, wanted))
    return topic


def _screened(actor: Actor, topic_id: str | None, given: dict[str, Any]) -> dict[str, Any]:
    subject = Subject(actor.person_id, UNREAD)
    return screened(subject, topic_id, given, title=MAX_TOPIC_TITLE, description=MAX_DESCRIPTION)
