"""What an admin may do with the topics and sessions of others: make them less open."""

from django.db import transaction
from django.db.models import QuerySet

from apps.core.errors import NotFound
from apps.recording.models import Session, Topic
from apps.recording.services import changes
from apps.tenants.actors import Actor


@transaction.atomic
def stop_sharing(actor: Actor, topic_id: str) -> None:
    _close(actor, Topic.objects.filter(pk=topic_id), "shared")


@transaction.atomic
def close_public_link(actor: Actor, session_id: str) -> None:
    _close(actor, Session.objects.filter(pk=session_id), "public")


def _close(actor: Actor, found: QuerySet[Topic] | QuerySet[Session], field: str) -> None:
    actor.require_admin()
    item = found.select_for_update(no_key=True).first()
    if item is None:
        raise NotFound(str(found.model._meta.verbose_name))
    changes.apply(actor, item, {field: False})
