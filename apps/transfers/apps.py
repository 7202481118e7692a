from importlib import import_module

from django.apps import AppConfig


class TransfersConfig(AppConfig):
    name = "apps.transfers"

    def ready(self) -> None:
        import_module("apps.transfers.importing.notes")  # It tells the inbox what a yes does.
