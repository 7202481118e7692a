"""The base of every table that belongs to an organisation."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self, TypeVar

from django.db import models

from apps.tenants.scope import InScope, ScopeError, require_in_scope, scope, scoped_organisation

Row = TypeVar("Row", bound="ScopedModel", covariant=True)


class ScopedQuerySet(models.QuerySet[Row]):
    def bulk_create(self, objs: Iterable[Row], *args: Any, **options: Any) -> list[Row]:
        rows = list(objs)
        _guard(rows)
        return super().bulk_create(rows, *args, **options)

    def update(self, **values: Any) -> int:
        for name, value in values.items():
            field: Any = self.model._meta.get_field(name)
            if field.name == self.model.scope_field:
                raise ScopeError("A row never moves to another organisation.")
            if value is not None and field in _tenant_keys(self.model):
                organisation_id = scoped_organisation()
                if organisation_id is None or isinstance(value, models.expressions.Combinable):
                    raise ScopeError(f"Set {name} to one object, within one organisation's scope.")
                _require_targets(field, organisation_id, {getattr(value, "pk", value)})
        return super().update(**values)


class ScopedManager(models.Manager[Row]):
    def get_queryset(self) -> ScopedQuerySet[Row]:
        rows: ScopedQuerySet[Row] = ScopedQuerySet(self.model, using=self._db)
        return rows.filter(InScope(models.F(self.model.scope_field), None))


class ScopedModel(models.Model):
    scope_field: ClassVar[str] = "organisation"

    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True
        # Also scopes what Django does on its own: following keys, saving and cascading.
        base_manager_name = "objects"

    def save(self, **options: Any) -> None:
        _guard([self], options.get("update_fields"))
        super().save(**options)

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        require_in_scope(self.tenant_id)
        return super().delete(*args, **options)

    @property
    def tenant_id(self) -> str:
        return self.serializable_value(self.scope_field)  # type: ignore[no-any-return]


def _tenant_keys(model: type[ScopedModel]) -> list[Any]:
    return [
        field
        for field in model._meta.concrete_fields
        if field.name != model.scope_field
        and isinstance(field.related_model, type)
        and issubclass(field.related_model, ScopedModel)
    ]


def _guard(rows: Sequence[ScopedModel], only: Iterable[str] | None = None) -> None:
    """Each row is in scope, and each of its keys points into its own organisation."""
    unseen: dict[tuple[Any, str], set[str]] = defaultdict(set)
    keys = _tenant_keys(type(rows[0])) if rows else []
    if only is not None:
        if rows[0].scope_field in only or f"{rows[0].scope_field}_id" in only:
            raise ScopeError("A row never moves to another organisation.")
        keys = [key for key in keys if {key.name, key.attname} & set(only)]
    for row in rows:
        require_in_scope(row.tenant_id)
        for key in keys:
            target_id = getattr(row, key.attname)
            target = key.get_cached_value(row, None)
            if target_id is not None and not (target and target.tenant_id == row.tenant_id):
                unseen[key, row.tenant_id].add(target_id)
    for (key, organisation_id), target_ids in unseen.items():
        _require_targets(key, organisation_id, target_ids)


def _require_targets(key: Any, organisation_id: str, target_ids: set[str]) -> None:
    with scope(organisation_id):
        if key.related_model._base_manager.filter(pk__in=target_ids).count() != len(target_ids):
            raise ScopeError(f"{key} points outside its organisation.")
