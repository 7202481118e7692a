import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from apps.core.errors import Refusal
from apps.transfers.backups import files, saving


class Command(BaseCommand):
    help = "Write the whole instance, as it is at one moment, to a file. It may go on running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        about = "a file, a folder, or - for standard output; by default the present folder"
        parser.add_argument("path", type=Path, nargs="?", default=Path(), help=about)

    def handle(self, *, path: Path, **_: Any) -> None:
        is_piped = str(path) == "-"
        try:
            said = self.to_pipe() if is_piped else self.to_file(path)
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}. No backup was made.") from None
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        kept = settings.DATA_DIR / "instance-secret"
        is_in_file = kept.exists() and kept.read_text().strip() == settings.SECRET_KEY
        (self.stderr if is_piped else self.stdout).write(
            f"{said}\nIt holds everyone's messages, unencrypted: keep it private.\n"
            "To restore it you need the instance secret too, which is not in it. "
            f"Keep a copy of {kept if is_in_file else 'PCP_INSTANCE_SECRET'} in another place.",
            style_func=str,
        )

    def to_pipe(self) -> str:
        if sys.stdout.isatty():
            raise CommandError("A backup is not text. Name a file, or pipe it to a program.")
        return f"Wrote {saving.save(sys.stdout.buffer):,} rows."

    def to_file(self, path: Path) -> str:
        if path.is_dir():
            path /= f"retinue-{timezone.now():%Y%m%dT%H%M%SZ}.backup"
        if path.exists() and not (path.is_file() and _may_replace(path)):
            raise CommandError(f"{path} exists and is not a backup. Choose another name.")
        with files.private_file(path) as file:
            count = saving.save(file)
        return f"Wrote {count:,} rows to {path}, which only you can read (mode 0600)."


def _may_replace(path: Path) -> bool:
    return not path.stat().st_size or files.is_backup(path)
