from collections.abc import Iterable
from itertools import count
from typing import Any

from django.db.models import QuerySet

from apps.core.text import longer_than, single_line
from apps.tenants.actors import Actor
from apps.tenants.models import Member

# Room for a space and a number at the end of a title of the greatest length.
_SUFFIX_ROOM = 16


def columns(title: str) -> dict[str, str]:
    return {"title": title, "title_key": title.casefold()}


def cut(title: str, limit: int) -> str:
    title = title[:limit]
    while longer_than(title, limit):
        title = title[:-1]
    return title.rstrip()


def unused(title: str, taken: Iterable[str], limit: int) -> str:
    """`Plans`, else `Plans 2`, and so on, whatever the case."""
    keys = {name.casefold() for name in taken}
    suffixes = (f" {number}" if number > 1 else "" for number in count(1))
    candidates = (cut(title, limit - len(suffix)) + suffix for suffix in suffixes)
    return next(candidate for candidate in candidates if candidate.casefold() not in keys)


def unused_among(siblings: QuerySet[Any], title: str, limit: int) -> str:
    title = single_line(title)
    alike = siblings.filter(title_key__startswith=cut(title, limit - _SUFFIX_ROOM).casefold())
    return unused(title, alike.values_list("title_key", flat=True), limit)


def lock_titles(actor: Actor) -> None:
    """Two requests must not both find one title free. Take this before any session's lock."""
    Member.objects.select_for_update(no_key=True).filter(pk=actor.person_id).exists()
