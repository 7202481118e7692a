from typing import Any

from django.core.management import BaseCommand

from apps.search import indexing


class Command(BaseCommand):
    help = "Empty the search index, so that the worker makes it again."

    def handle(self, *args: Any, **options: Any) -> None:
        indexing.reset()
        self.stdout.write("The search index is empty. The worker will make it again.")
