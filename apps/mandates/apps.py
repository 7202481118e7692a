from importlib import import_module

from django.apps import AppConfig


class MandatesConfig(AppConfig):
    name = "apps.mandates"

    def ready(self) -> None:
        import_module("apps.mandates.services.escalations")  # It registers the inbox's handlers.
