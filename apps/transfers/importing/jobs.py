"""Starting, finding and cancelling imports."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.audit import services as audit
from apps.core.errors import Conflict, NotFound, Refusal, TooLarge
from apps.recording.access import access_topic
from apps.recording.formats.exports.chat import Unreadable
from apps.tenants.actors import Actor
from apps.tenants.scope import scope
from apps.transfers.importing import chunks, unpacking
from apps.transfers.importing.work import File
from apps.transfers.models import ACTIVE, Entry, Import, Outcome, Status

MAX_UPLOAD = 4 * 1024**3
MAX_WAITING = 20


def own_imports(actor: Actor) -> QuerySet[Import]:
    jobs = Import.objects.filter(owner_id=actor.person_id).exclude(status=Status.UPLOADING)
    return jobs.defer("files", "sealed_state")


def access_import(actor: Actor, import_id: str, *, lock: bool = False) -> Import:
    jobs = own_imports(actor).filter(pk=import_id)
    job = (jobs.select_for_update(no_key=True) if lock else jobs).first()
    if job is None:
        raise NotFound("import")
    return job


def refuse_too_large(size: int) -> None:
    if size > MAX_UPLOAD:
        raise TooLarge(
            f"The file is larger than the limit of {MAX_UPLOAD >> 30} GiB. Nothing was stored.",
            "Unpack the zip, and import its conversations without the pictures and recordings.",
        )


def explained(refusal: Refusal) -> str:
    """The steps of other refusals are for callers of the API."""
    is_for_people = isinstance(refusal, Unreadable) and refusal.next_steps != Unreadable.next_steps
    reason = refusal.message.replace("Nothing was stored.", "").strip()
    return f"{reason} {refusal.next_steps[0]}" if is_for_people else reason


@contextmanager
def staged(actor: Actor, name: str, file: IO[bytes], topic_id: str | None) -> Iterator[Import]:
    """Copies the upload into the database. Call it outside a transaction, and `queue` inside it.

    A zip is unpacked here: a worker could not resume in the middle of a deflated file.
    """
    refuse_too_large(file.seek(0, 2))
    if own_imports(actor).filter(status__in=ACTIVE).count() >= MAX_WAITING:
        raise Conflict(f"{MAX_WAITING} of your imports are waiting.", "Let some of them finish.")
    with transaction.atomic():
        job = Import.objects.create(
            organisation_id=actor.organisation_id,
            owner_id=actor.person_id,
            topic=access_topic(actor, topic_id, live=True) if topic_id else None,
            actor_label=actor.label,
            actor_token_id=actor.token_id or "",
            filename=unpacking.shown(name),
            touched_at=timezone.now(),
        )
    try:
        try:
            _copy(job, file)
        except Unreadable as refusal:
            job.error, job.files, job.has_upload = explained(refusal), [], False
            chunks.discard(job, seconds=math.inf)
        yield job
    finally:
        with scope(job.organisation_id):  # The caller's may have closed.
            if unused := Import.objects.filter(pk=job.pk, status=Status.UPLOADING).first():
                chunks.discard(unused, seconds=math.inf)
                unused.delete()


def _copy(job: Import, file: IO[bytes]) -> None:
    writer = chunks.Writer(job)
    with unpacking.contents(job.filename, file) as contents:
        for found in contents.files:
            start = writer.size
            for block in unpacking.as_utf8(found):
                writer.write(block)
            job.files.append(File(found.member.name, found.kind.name, start, writer.size - start))
    writer.flush()
    job.size = writer.size
    owner = {"organisation_id": job.organisation_id, "job": job, "outcome": Outcome.SKIPPED}
    skipped = Entry.objects.bulk_create(
        Entry(**owner, number=number, place=name, reason=f"It is {what}.")
        for number, (name, what) in enumerate(contents.passed_over, 1)
    )
    job.counts = {"entries": len(skipped), Outcome.SKIPPED.value: len(skipped)}


@transaction.atomic
def queue(job: Import) -> Import:
    job.status, job.touched_at = Status.QUEUED, None
    job.save(update_fields=["status", "touched_at", "files", "size", "counts", "has_upload"])
    audit.record(job.actor, "import.started", job.id, topic_id=job.topic_id)
    if job.error:
        end(job.actor, job, Status.FAILED, job.error)
    return job


def start(actor: Actor, name: str, file: IO[bytes], topic_id: str | None = None) -> Import:
    with staged(actor, name, file, topic_id) as job:
        return queue(job)


def cancel(actor: Actor, import_id: str) -> Import:
    """What was imported so far stays."""
    with transaction.atomic():
        job = access_import(actor, import_id, lock=True)
        if job.status == Status.CANCELLED:
            return job
        if not job.is_active:
            raise Conflict(f"The import has ended: its status is {job.status}.", "Read its report.")
        end(actor, job, Status.CANCELLED)
    chunks.discard(job, seconds=0.1)  # The sweep deletes the rest of a large one.
    return job


def end(actor: Actor, job: Import, status: Status, error: str = "") -> None:
    """The job is locked."""
    job.status, job.error, job.finished_at = status, error, timezone.now()
    job.files, job.sealed_state = [], None
    job.save(update_fields=["status", "error", "finished_at", "files", "sealed_state"])
    counts = {name: job.counts.get(name, 0) for name in (*Outcome.values, "messages_added")}
    audit.record(actor, f"import.{status}", job.id, topic_id=job.topic_id, details=counts)
