"""What people and their edits ask of compaction. The worker does the work."""

from collections.abc import Sequence

from django.conf import settings
from django.db import transaction

from apps.audit import services as audit
from apps.compaction.models import ModelOptIn, Progress
from apps.core.errors import Conflict
from apps.recording.access import access_session, session_in_trash
from apps.recording.models import Message, Session
from apps.tenants.actors import Actor


@transaction.atomic
def request(actor: Actor, session_id: str) -> tuple[bool, int]:
    """Says whether one was queued, which it is not if ours is up to date, and up to where."""
    session = access_session(actor, session_id, lock=True)
    if session.archived:
        raise session_in_trash()
    if not session.message_count:
        raise Conflict("The session has no messages to compact.", "Record some first.")
    progress, _ = Progress.objects.get_or_create(
        session=session, organisation_id=actor.organisation_id
    )
    ours = session.compactions.filter(automatic=True)
    if not ours.filter(metadata__last_ordinal=session.last_ordinal).exists():
        progress.wanted, progress.wanted_to = True, session.last_ordinal
        progress.save(update_fields=["wanted", "wanted_to"])
    audit.record(
        actor, "compaction.requested", session.id, session_id=session.id, topic_id=session.topic_id
    )
    return progress.wanted, session.last_ordinal


def withdraw(session: Session, messages: Sequence[Message]) -> None:
    """Starts again from the first message: nothing made from the old text can then remain."""
    first = min(message.ordinal for message in messages)
    session.compactions.filter(automatic=False).update(outdated=True)
    made_from_them = session.compactions.filter(automatic=True, metadata__last_ordinal__gte=first)
    progress = Progress.objects.filter(session=session)
    if made_from_them.delete()[0]:
        Progress.objects.update_or_create(
            session=session, organisation_id=session.organisation_id, defaults={"wanted": True}
        )
    if progress.filter(read_to__gte=first).update(
        read_to=0, characters=0, points=[], finished_to=0, model_due_at=None
    ):
        Session.objects.filter(pk=session.pk).update(uncompacted=True)


def uses_model(person_id: str) -> bool:
    endpoint = settings.COMPACTION_URL
    return bool(endpoint) and ModelOptIn.objects.filter(pk=person_id, endpoint=endpoint).exists()


def model_settings(person_id: str) -> dict[str, str | bool | None]:
    return {
        "use_model": uses_model(person_id),
        "model": settings.COMPACTION_MODEL or None,
        "endpoint": settings.COMPACTION_URL or None,
    }


@transaction.atomic
def choose_model(actor: Actor, *, use: bool) -> None:
    if not use:
        ModelOptIn.objects.filter(pk=actor.person_id).delete()
    elif settings.COMPACTION_URL:
        ModelOptIn.objects.update_or_create(
            person_id=actor.person_id,
            organisation_id=actor.organisation_id,
            defaults={"endpoint": settings.COMPACTION_URL},
        )
    else:
        raise Conflict("This instance has no model for compactions.", "Ask its operator.")
    audit.record(actor, "compaction.model_allowed" if use else "compaction.model_stopped")
