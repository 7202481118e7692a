"""Has the operator's model write a compaction in place of the extractive one."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.audit import services as audit
from apps.compaction.models import Progress
from apps.compaction.protocol import digest, model
from apps.compaction.protocol.points import SPEAKERS, Said
from apps.compaction.services import extracting
from apps.compaction.services.wishes import uses_model
from apps.constitutions.protocol.patterns import Blocked
from apps.core.errors import RateLimited
from apps.inbox import services as inbox
from apps.recording.access import OpenSession
from apps.recording.models import Session
from apps.recording.redaction import Redactor
from apps.recording.services.cleaning import Cleaner
from apps.tenants.actors import Actor

ATTEMPTS = 3
FIRST_WAIT = 5  # Seconds, and four times as long after each further failure.
LATEST_CHARACTERS = 24_000

logger = logging.getLogger(__name__)


def claim(session_id: str) -> bool:
    """Should the worker die, the claim runs out and counts as an attempt."""
    now = timezone.now()
    return bool(
        Progress.objects.filter(pk=session_id, model_due_at__lte=now).update(
            model_due_at=now + timedelta(seconds=3 * settings.COMPACTION_SECONDS),
            model_attempts=F("model_attempts") + 1,
        )
    )


def rewrite(session_id: str) -> None:
    """No transaction is open while the model works."""
    with transaction.atomic():
        session = Session.objects.select_for_update(no_key=True).filter(pk=session_id).first()
        progress = Progress.objects.filter(pk=session_id).exclude(model_due_at=None).first()
        if session is None or progress is None:
            return
        passages = _passages(session, progress)
        if not (passages and uses_model(session.owner_id)) or progress.model_attempts > ATTEMPTS:
            Progress.objects.filter(pk=session_id).update(model_due_at=None)
            return
        _record(session, "compaction.sent_to_model", count=len(passages))
    endpoint = model.Endpoint(
        settings.COMPACTION_URL,
        settings.COMPACTION_MODEL,
        settings.COMPACTION_KEY,
        settings.COMPACTION_SECONDS,
    )
    try:
        _store(session, progress, model.ask(endpoint, passages))
    except model.Failure as failure:
        _fail(session, progress, failure)


def _passages(session: Session, progress: Progress) -> list[Said]:
    """The latest messages, after the points of the earlier ones, so that the size is bounded."""
    if session.archived:
        return []
    window = (progress.read_to - extracting.WINDOW + 1, progress.read_to)
    latest: list[Said] = []
    room = LATEST_CHARACTERS
    spoken = session.messages.filter(ordinal__range=window, role__in=SPEAKERS)
    for said in reversed(extracting.said_in(spoken)):
        if (room := room - len(said.text)) < 0:
            break
        latest.append(said)
    given = {it.ordinal for it in latest}
    points = digest.best(extracting.kept_points(progress), room=digest.LARGEST)
    earlier = [Said(it.ordinal, it.role, it.text) for it in points if it.ordinal not in given]
    redactor = Redactor()  # An Exact session keeps its secrets, but they stay on the instance.
    return [
        it._replace(text=redactor.text(it.text))
        for it in extracting.passing_hooks(session, sorted(earlier + latest))
    ]


@transaction.atomic
def _store(session: Session, start: Progress, notes: model.Notes) -> None:
    held = extracting.lock_unchanged(session, start.read_to)
    if held is None:
        return
    session, progress = held
    try:
        fields = Cleaner(OpenSession.of(session)).json(notes.set_out())
    except Blocked:
        raise model.Failure("a constitution blocks what it wrote") from None
    places = extracting.places_of(session, notes.ordinals)
    name = settings.COMPACTION_MODEL
    extracting.publish(session, progress, fields, places, provider="operator", base_model=name)
    Progress.objects.filter(pk=session.pk).update(model_due_at=None)


def _fail(session: Session, progress: Progress, failure: model.Failure) -> None:
    same_job = Progress.objects.filter(pk=session.pk, model_due_at=progress.model_due_at)
    if failure.may_pass and progress.model_attempts < ATTEMPTS:
        wait = max(failure.wait, FIRST_WAIT * 4 ** (progress.model_attempts - 1))
        same_job.update(model_due_at=timezone.now() + timedelta(seconds=wait))
        return
    logger.warning("The model at PCP_COMPACTION_URL wrote no compaction: %s.", failure.cause)
    with transaction.atomic():
        if not same_job.update(model_due_at=None):
            return
        _record(session, "compaction.model_failed", cause=failure.cause)
    notice = inbox.Question(
        "The model could not write a compaction",
        [
            ("Why", f"{failure.cause.capitalize()}."),
            ("What happened instead", "The session has a compaction made of quotations."),
        ],
        yes="Dismiss",
        no="",
    )
    with suppress(RateLimited):
        inbox.ask(session.owner_id, notice, kind="compaction.failed", asker_id="compaction")


def _record(session: Session, action: str, **details: str | int) -> None:
    audit.record(
        Actor.system(session.organisation_id),
        action,
        session.id,
        person_id=session.owner_id,
        session_id=session.id,
        topic_id=session.topic_id,
        details=details,
    )
