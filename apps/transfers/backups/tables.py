"""Tables as some set of migrations left them, and their values as both databases read them.

These models come from the migrations, not from the code, and so have no tenant scope.
"""

import base64
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model, QuerySet, TextField
from django.db.models.functions import Cast

from apps.transfers.backups.files import Row, Table

ROWS_AT_ONCE = 100

Migration = tuple[str, str]
Change = Callable[[Any], Any]


def unknown(migrations: Iterable[Migration]) -> bool:
    return not set(migrations) <= MigrationLoader(None).graph.nodes.keys()


def models_after(migrations: Iterable[Migration]) -> dict[str, type[Model]]:
    """By table. Migrations that this release does not know are passed over."""
    loader = MigrationLoader(None)
    known = [it for it in migrations if it in loader.graph.nodes]
    state = loader.graph.make_state(known, real_apps=loader.unmigrated_apps)
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
        if model._meta.app_label not in loader.unmigrated_apps
    }


def _fields(model: type[Model]) -> dict[str, Field[Any, Any]]:
    return {str(it.column): it for it in model._meta.local_concrete_fields if not it.generated}


def _kind(field: Any) -> str:
    return _kind(field.target_field) if field.is_relation else str(field.get_internal_type())


def _is_plain(field: Field[Any, Any]) -> bool:
    """JSON travels as its text, which keeps `null` apart from NULL, and long numbers whole."""
    plain = ("Char", "Text", "Slug", "Integer", "Auto", "Boolean", "Float", "JSON")
    return _kind(field).removesuffix("Field").endswith(plain)


def _packer(field: Field[Any, Any]) -> Change:
    if _kind(field) == "BinaryField":
        return lambda value: base64.b64encode(value).decode()
    return str


def _unpacker(field: Field[Any, Any]) -> Change:
    if _kind(field) == "BinaryField":
        return base64.b64decode
    if _kind(field) == "DateTimeField":
        adapt = connection.ops.adapt_datetimefield_value
        return lambda value: adapt(datetime.fromisoformat(value))
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)


def _changed(
    rows: Iterable[Iterable[Any]], fields: list[Field[Any, Any]], changer: Callable[[Any], Change]
) -> Iterator[Row]:
    changes = [(at, changer(field)) for at, field in enumerate(fields) if not _is_plain(field)]
    for given in rows:
        row = list(given)
        for at, change in changes:
            if row[at] is not None:
                row[at] = change(row[at])
        yield row


def read(model: type[Model]) -> Table:
    fields = _fields(model)
    wanted = [
        Cast(it.attname, TextField()) if _kind(it) == "JSONField" else it.attname
        for it in fields.values()
    ]
    rows = QuerySet(model).order_by().values_list(*wanted).iterator(ROWS_AT_ONCE)
    return Table(model._meta.db_table, list(fields), _changed(rows, [*fields.values()], _packer))


def storable(model: type[Model], table: Table) -> Iterator[Row]:
    fields = _fields(model)
    return _changed(table.rows, [fields[column] for column in table.columns], _unpacker)
