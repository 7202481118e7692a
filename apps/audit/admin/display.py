"""How values are shown."""

from datetime import datetime
from typing import Any

from django.db.models import CharField, F, Func, OrderBy, QuerySet, Value
from django.db.models.functions import Concat, Left, Right, StrIndex
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.tenants.models import Member

END_OF_ID = Right("pk", 4)
NOTHING = "—"


class AsWords(Func):
    """Ids compare as bytes on PostgreSQL, and would pass that on to the text that they join."""

    template = "%(expressions)s"

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template='(%(expressions)s COLLATE "default")')


def tagged(name: Any, tag: Func = END_OF_ID) -> Func:
    """A name with a tag, which tells namesakes apart."""
    return Concat(name, Value(" #"), AsWords(tag), output_field=CharField())


def before_the_at(field: str) -> Func:
    """Enough to know someone by. No admin page shows a login's email."""
    return Left(field, StrIndex(field, Value("@")) - 1)


def named_members() -> QuerySet[Member]:
    return Member.objects.annotate(label=tagged(before_the_at("user__email")))


def never_first(field: str) -> OrderBy:
    """For a time that may be missing, which the two databases sort at opposite ends."""
    return F(field).asc(nulls_first=True)


def link(url: str, text: str) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def badge(state: str) -> SafeString:
    """`admin.css` colours some states."""
    return format_html('<span class="state" data-state="{}">{}</span>', state, state.capitalize())


def shown(value: object) -> object:
    if value is None or value == "":
        return NOTHING
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, datetime):
        text = f"{value.day} {value:%b %Y, %H:%M} UTC"
        return format_html('<time datetime="{}">{}</time>', value.isoformat(), text)
    return value
