"""The filters of a list. A list takes no other lookup from its query string."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from django.contrib.admin import SimpleListFilter
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from apps.audit.admin.site import site
from apps.core.errors import Invalid

Condition = Q | Callable[[], Q]  # A function, when it depends on the time.


class OneOf(SimpleListFilter):
    template = "admin/filters/one_of.html"
    conditions: ClassVar[Mapping[str, Condition]]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name.replace("_", " ").capitalize()) for name in self.conditions]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (value := self.value()):
            return queryset
        if value not in self.conditions:
            choices = f"Choose from: {', '.join(self.conditions)}."
            raise Invalid(f"The filter `{self.parameter_name}` has no such choice.", choices)
        condition = self.conditions[value]
        return queryset.filter(condition() if callable(condition) else condition)


class Related(SimpleListFilter):
    """Takes another list's row by its reference, or the rows that its search finds."""

    template = "admin/filters/related.html"
    target: ClassVar[type[Model]]
    field: ClassVar[str]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.pages, value = site.pages_of(self.target), self.value() or ""
        self.row = self.pages.get_object(request, value) if value else None
        self.text = self.pages.label(self.row) if self.row else value
        return []

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.text:
            return queryset
        found = [self.row.pk] if self.row else self.pages.search(request, self.text).values("pk")
        return queryset.filter(**{f"{self.field}__in": found})


def one_of(name: str, **conditions: Condition) -> type[OneOf]:
    return _filter(OneOf, name, conditions=conditions)


def presence() -> type[OneOf]:
    """For rows that stay after their removal."""
    return one_of("status", active=Q(removed_at=None), removed=~Q(removed_at=None))


def related(name: str, target: type[Model], field: str) -> type[Related]:
    """The target's own page links to the list, filtered."""
    return _filter(Related, name, target=target, field=field)


def _filter(base: type[Any], name: str, **options: Any) -> type[Any]:
    title = name.replace("_", " ").capitalize()
    return type(title, (base,), {"title": title, "parameter_name": name, **options})
