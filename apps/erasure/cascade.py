"""Django's cascade, a batch at a time. It follows the keys, so a new table needs no code here."""

from collections.abc import Iterator
from typing import Any

from django.db import models, transaction
from django.db.models import QuerySet

from apps.tokens import idempotency

BATCH_SIZE = 500


def keys_to(model: type[models.Model]) -> list[Any]:
    """The keys along which deleting one of its rows deletes others."""
    return [
        it.field
        for it in model._meta.get_fields(include_hidden=True)
        if isinstance(it, models.ManyToOneRel) and it.on_delete is models.CASCADE
    ]


def drain(rows: QuerySet[Any]) -> Iterator[None]:
    """Deletes the rows, what hangs on them first. It pauses after each transaction."""
    while batch := list(rows.order_by().values_list("pk", flat=True)[:BATCH_SIZE]):
        yield from drain_below(rows.model, batch)
        with transaction.atomic():
            idempotency.forget(it for it in batch if isinstance(it, str))
            rows.model._base_manager.filter(pk__in=batch).delete()
        yield


def drain_below(model: type[models.Model], ids: list[Any]) -> Iterator[None]:
    for key in keys_to(model):
        # Rows without a key of their own go in one statement, with their parent.
        if key.model is not model and not key.model._meta.is_composite_pk:
            yield from drain(key.model._base_manager.filter(**{f"{key.name}__in": ids}))
