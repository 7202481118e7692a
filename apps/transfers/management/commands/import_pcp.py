import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from apps.core.errors import Refusal
from apps.tenants.models import Member
from apps.transfers.management.commands import import_chats
from apps.transfers.models import Import
from apps.transfers.returning import pcp_database, tokens


class Command(import_chats.Command):
    help = (
        "Import everything from PCP's PostgreSQL database, compactions and tokens included, for "
        "one person. That database is only read. Run again, it adds what is new."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", metavar="DATABASE_URL", help="PCP's")
        parser.add_argument("--email", help="whose it is; by default the first admin's")
        parser.add_argument("--org", metavar="SLUG", help="if that login is in several")

    def handle(self, *, url: str, **options: Any) -> None:  # type: ignore[override]
        with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder:
            path = Path(folder) / "PCP database"
            try:
                with path.open("wb") as file:
                    self.admin_token = pcp_database.copy(url.strip(), file)
            except Refusal as refusal:
                raise CommandError(refusal.message) from None
            super().handle(path=path, topic="", **options)

    def report(self, job: Import, owner: Member) -> None:
        super().report(job, owner)
        # It is the operator's, and so must not act as anyone else.
        if self.admin_token and not owner.is_founder:
            self.stdout.write("PCP's admin token was left out: only the first admin can have it.")
        elif self.admin_token and tokens.bring_admin_token(job.actor, self.admin_token):
            self.stdout.write(f"PCP's admin token is now a personal token of {owner}.")
