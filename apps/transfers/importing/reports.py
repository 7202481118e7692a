"""What an import did, for the API, the page and the command."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Coalesce

from apps.transfers.models import Import, Outcome

BATCH = 1000
SESSIONS = (Outcome.ADDED, Outcome.UPDATED, Outcome.UNCHANGED)
COUNTS = (*Outcome.values, "messages_added", "messages_unchanged", "messages_in_other_branches")

Row = dict[str, Any]


def counts(job: Import) -> dict[str, int]:
    return {name: job.counts.get(name, 0) for name in COUNTS} | {"notes_offered": len(job.offered)}


def entries(job: Import, *outcomes: str) -> QuerySet[Any, Any]:
    rows: QuerySet[Any] = job.entries.filter(outcome__in=outcomes).exclude(session__purging=True)
    columns = ("number", "outcome", "session_id", "added", "unchanged", "place", "reason")
    return rows.order_by("number").values(
        *columns, name=Coalesce("session__title", "title", output_field=TextField())
    )


def in_batches(rows: QuerySet[Any, Any]) -> Iterator[list[Row]]:
    last = 0
    while batch := list(rows.filter(number__gt=last)[:BATCH]):
        yield batch
        last = batch[-1]["number"]
