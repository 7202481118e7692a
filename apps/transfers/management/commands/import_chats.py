import tempfile
import time
import zipfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.management import BaseCommand, CommandError, call_command

from apps.accounts import instance
from apps.core.errors import Refusal
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Role
from apps.tenants.scope import every_organisation, scope
from apps.transfers.importing import jobs, reports, running, unpacking
from apps.transfers.models import Import, Outcome, Status


class Command(BaseCommand):
    help = "Import an export, a log or a transcript, or a zip or folder of them, for one person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--email", help="whose chats they are; by default the first admin's")
        parser.add_argument("--org", metavar="SLUG", help="if that login is in several")
        parser.add_argument("--topic", metavar="ID", help="for the sessions that are new")

    def handle(self, *, path: Path, email: str, org: str, topic: str, **_: Any) -> None:
        if instance.needs_migration():
            call_command("migrate", verbosity=0, stdout=self.stderr)
        owner = _owner(email, org)
        actor = Actor.operator(owner.organisation_id)._replace(member_id=owner.id)
        with scope(owner.organisation_id):
            try:
                with _opened(path) as file:
                    job = jobs.start(actor, path.name, file, topic)
            except OSError as error:
                raise CommandError(f"{error.filename or path}: {error.strerror}.") from None
            except Refusal as refusal:
                raise CommandError(refusal.message) from None
            try:
                self.work_through(job)
            except KeyboardInterrupt:
                jobs.cancel(actor, job.id)
            self.report(jobs.access_import(actor, job.id), owner)

    def work_through(self, job: Import) -> None:
        """Needs no worker. If one takes the job over, this waits for it."""
        while jobs.access_import(job.actor, job.id).is_active:
            ticket = next(iter(running.due(owner_id=job.owner_id)), None)
            if ticket is None:
                time.sleep(0.2)
            while ticket and (ticket := running.run_slice(ticket)):
                if self.stderr.isatty():
                    progress = jobs.access_import(job.actor, job.id).progress
                    self.stderr.write(f"{progress:.0%}", ending="\r")

    def report(self, job: Import, owner: Member) -> None:
        for batch in reports.in_batches(reports.entries(job, Outcome.SKIPPED, Outcome.FAILED)):
            for entry in batch:
                self.stdout.write(
                    f"{entry['outcome'].title()}: {entry['place']}: {entry['reason']}"
                )
        for warning in job.warnings:
            self.stdout.write(f"Note: {warning}")
        counts = reports.counts(job)
        outcomes = ", ".join(f"{counts[name]:,} {name}" for name in Outcome.values)
        self.stdout.write(f"Conversations of {owner}: {outcomes}.")
        self.stdout.write(
            f"Messages: {counts['messages_added']:,} added, "
            f"{counts['messages_unchanged']:,} unchanged."
        )
        if job.offered:
            self.stdout.write(f"Profile notes that wait in the inbox: {len(job.offered)}.")
        if job.status != Status.DONE:
            raise CommandError(job.error or "The import was cancelled. What it added stays.")


def _owner(email: str | None, org: str | None) -> Member:
    people = Member.objects.filter(removed_at=None).exclude(role=Role.STAKEHOLDER)
    people = people.filter(user__email=email.lower()) if email else people.filter(is_founder=True)
    with every_organisation(because="the operator names the person"):
        found = list(people.filter(**{"organisation__slug": org.lower()} if org else {})[:2])
    if len(found) > 1:
        raise CommandError(f"{email} is in several organisations. Name one with --org.")
    if not found:
        raise CommandError("No such person. Name an admin or a member with --email and --org.")
    return found[0]


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """A folder is read as a zip of it would be."""
    with tempfile.TemporaryFile() if path.is_dir() else path.open("rb") as file:
        if path.is_dir():
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                for inner in path.rglob("*"):
                    if inner.is_file() and not inner.name.lower().endswith(unpacking.MEDIA):
                        archive.write(inner, inner.relative_to(path))
        yield file
