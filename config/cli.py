"""The `retinue` command."""

import sys
from importlib import import_module

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError


def main() -> None:
    if sys.argv[1:2] == ["audit_verify"]:  # Loading the settings would create a data folder.
        from apps.audit.protocol import command

        sys.exit(command.main(sys.argv[2:]))
    import_module("config.celery")  # It becomes the app that every shared task is sent through.
    try:
        django.setup()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"retinue: {error}")
    except OperationalError as error:
        sys.exit(f"retinue: the database cannot be used. Check DATABASE_URL.\n{error}")
