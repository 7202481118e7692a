from functools import partial
from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from apps.core.ids import new_id


class IdField(models.CharField[Any, str]):
    """An id. With a prefix, it is the primary key and fills itself."""

    def __init__(self, prefix: str = "", **options: Any) -> None:
        if prefix:
            options |= {"primary_key": True, "editable": False, "default": partial(new_id, prefix)}
        super().__init__(**{"max_length": 64, **options})

    def db_parameters(self, connection: BaseDatabaseWrapper) -> Any:
        # Comparing bytes is much cheaper than a locale's rules, and sorts as SQLite does.
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}
