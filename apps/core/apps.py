from django.apps import AppConfig
from django.urls import register_converter
from django.urls.converters import StringConverter

from apps.core.ids import ID_PATTERN


class IdConverter(StringConverter):
    regex = ID_PATTERN


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        register_converter(IdConverter, "id")
