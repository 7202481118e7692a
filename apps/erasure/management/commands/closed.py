from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import transaction

from apps.audit import erasing
from apps.core import spreadsheets
from apps.erasure.models import Erasure
from apps.mandates.models import Mandate, Transaction
from apps.mandates.pages.transactions import COLUMNS, statement_lines
from apps.tenants.models import Organisation
from apps.tenants.scope import every_organisation, scope


class Command(BaseCommand):
    help = "List the closed organisations, print the books of one as CSV, or delete what is left."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--books", metavar="ID")
        choice.add_argument("--forget", metavar="ID", help="delete its books and its log")

    def handle(self, *, books: str | None, forget: str | None, **_: Any) -> None:
        with every_organisation(because="the operator looks after closed organisations"):
            closures = Erasure.objects.filter(member_id="").exclude(erased_at=None)
            closed = dict(closures.order_by("erased_at").values_list("pk", "requested_at"))
        chosen = books or forget
        if not chosen:
            for organisation_id, at in closed.items():
                self.stdout.write(f"{organisation_id} closed on {at:%Y-%m-%d}")
            return
        if chosen not in closed:
            raise CommandError(f"{chosen} is not a closed organisation, or is still being erased.")
        with scope(chosen):
            if books:
                self.print_books()
            else:
                self.forget()

    def print_books(self) -> None:
        lines = statement_lines(
            Transaction.objects.all(), dict(Mandate.objects.values_list("pk", "pseudonym"))
        )
        for chunk in spreadsheets.chunks(COLUMNS, lines):
            self.stdout.write(chunk.decode(), ending="")

    @transaction.atomic
    def forget(self) -> None:
        erasing.discard_log()
        Organisation.objects.get().delete()
        self.stdout.write("Its books and its log are deleted.")
