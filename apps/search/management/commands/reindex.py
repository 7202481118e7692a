import time
from typing import Any

from django.core.management import BaseCommand

from apps.search import indexing, pacing

PAUSE_SECONDS = 0.01  # For requests that wait to write.


class Command(BaseCommand):
    help = "Empty the search index, so that the worker makes it again."

    def handle(self, *args: Any, **options: Any) -> None:
        for _ in indexing.emptying():
            pacing.give_way()
            time.sleep(PAUSE_SECONDS)
        self.stdout.write("The search index is empty. The worker will make it again.")
