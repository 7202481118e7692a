"""A topic's constitution."""

from django.db import transaction

from apps.constitutions.services import bindings
from apps.recording.access import access_topic
from apps.recording.models import TopicBinding
from apps.recording.services import changes
from apps.tenants.actors import Actor


@transaction.atomic
def bind_topic(actor: Actor, topic_id: str, text: str | None) -> tuple[str | None, list[str]]:
    topic = access_topic(actor, topic_id, lock=True)
    reference, warnings = bindings.checked_reference(actor, text) if text else (None, [])
    TopicBinding.objects.filter(topic=topic).delete()
    if reference:
        TopicBinding.objects.create(
            organisation_id=actor.organisation_id, topic=topic, reference=reference
        )
    changes.record(actor, topic, "updated", fields=["constitution"])
    return reference, warnings
