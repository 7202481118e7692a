from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from apps.audit.protocol import command


class Command(BaseCommand):
    """For `retinue help` and `call_command`. `config.cli` runs the same check without Django."""

    help = command.HELP
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        command.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if status := command.run(options["file"], options["key"], options["since"]):
            raise SystemExit(status)
