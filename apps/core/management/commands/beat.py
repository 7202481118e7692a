from typing import Any

from celery import current_app
from django.core.management import BaseCommand

from apps.core import lifetime


class Command(BaseCommand):
    help = "Run Celery's scheduler alone."

    def handle(self, *args: Any, **options: Any) -> None:
        lifetime.stop_with_supervisor()
        current_app.start(["--quiet", "beat"])
