from typing import Any

from celery import current_app
from django.conf import settings
from django.core.management import BaseCommand

from apps.core import lifetime, processes


class Command(BaseCommand):
    help = "Run a Celery worker alone."

    def handle(self, *args: Any, **options: Any) -> None:
        processes.check_instance(self)
        lifetime.stop_with_supervisor()
        # SQLite has one writer, so more processes would only queue.
        pool = ["--pool=solo"] if settings.EMBEDDED else ["--concurrency=2"]
        current_app.start(["--quiet", "worker", "--without-heartbeat", *pool])
