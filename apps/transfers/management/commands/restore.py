import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command

from apps.core.errors import Refusal
from apps.transfers.backups import restoring


class Command(BaseCommand):
    help = (
        "Fill a new database, SQLite or PostgreSQL, from a backup of this release or an earlier "
        "one. It needs the instance secret that was in use when the backup was made."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="the backup, or - for standard input")

    def handle(self, *, path: Path, **_: Any) -> None:
        try:
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
                backup = restoring.restore(file)
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}. Nothing was changed.") from None
        except Refusal as refusal:
            raise CommandError(f"{refusal.message} Nothing was changed.") from None
        call_command("migrate", verbosity=0, stdout=self.stdout)
        self.stdout.write(
            f"Restored {backup.count:,} rows, as they were at {backup.header.created_at}.\n"
            "Whatever was revoked, deleted or spent since then is as it was before.\n"
            "Keep the instance secret: the database does not start with another."
        )
        if faults := restoring.faults_in_audit_logs():
            raise CommandError("\n".join(["These audit logs do not verify:", *faults]))
        self.stdout.write(
            "The audit log verifies. The worker will index messages for search again."
        )
