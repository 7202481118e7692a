from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.urls import register_converter
from django.urls.converters import StringConverter

from apps.core.ids import ID_PATTERN


class IdConverter(StringConverter):
    regex = ID_PATTERN


def turn_off_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates a range whose ends it cannot see, and compiles it anew each time."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        register_converter(IdConverter, "id")
        connection_created.connect(turn_off_jit)
