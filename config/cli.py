"""The `retinue` command."""

import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError


def main() -> None:
    try:
        django.setup()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"retinue: {error}")
    except OperationalError as error:
        sys.exit(f"retinue: the database cannot be used. Check DATABASE_URL.\n{error}")
