from importlib import import_module

from django.apps import AppConfig


class ConsentConfig(AppConfig):
    name = "apps.consent"

    def ready(self) -> None:
        for listener in ("proposals", "readers", "requests"):
            import_module(f"{self.name}.services.{listener}")
