"""The search page, and the box that Ctrl-K opens over any other."""

from datetime import date, datetime, time, timedelta
from typing import Any, get_args

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.accounts.pages import PersonRequest, is_htmx, person_page
from apps.core.errors import Invalid
from apps.core.payloads import validate
from apps.recording import access
from apps.recording.formats.conversation import Role
from apps.recording.models import Session
from apps.search import services
from apps.search.payloads import ResultKind, SearchQuery

PAGE_SIZE, BOX_SIZE = 20, 8
FILTERS = ("topic_id", "session_id", "role", "model", "kind", "since", "until")


def _found(request: PersonRequest, limit: int) -> dict[str, Any]:
    given: dict[str, Any] = {name: it for name, it in request.GET.dict().items() if it.strip()}
    context: dict[str, Any] = {"asked": given}
    if "q" not in given:
        return context
    days = {
        name: _start_of(given[name], days_on)
        for name, days_on in (("since", 0), ("until", 1))
        if name in given
    }
    query = validate(SearchQuery, {**given, **days, "limit": limit})
    return context | {"found": services.search(request.actor, query)}


def _start_of(day: str, days_on: int) -> datetime:
    """In the person's time zone."""
    try:
        start = datetime.combine(date.fromisoformat(day) + timedelta(days_on), time())
    except (ValueError, OverflowError):
        raise Invalid("That is not a date.", "Write it as 2026-07-01.") from None
    return timezone.make_aware(start)


def _sessions_to_offer(request: PersonRequest, found: services.Found | None) -> QuerySet[Session]:
    """The chosen one, and those of the results."""
    ids = {it.session_id for it in found.results} if found else set()
    ids |= {request.GET.get("session_id", "").strip()} if found else set()
    return (
        access.readable_sessions(request.actor)
        .filter(pk__in=ids)
        .only("title")
        .order_by("title_key")
    )


@person_page("GET")
def page(request: PersonRequest) -> HttpResponse:
    context = _found(request, PAGE_SIZE)
    if is_htmx(request):
        return render(request, "search/more.html", context)
    topics = access.own_topics(request.actor).filter(archived_at=None) | access.shared_topics()
    context |= {
        "topics": topics.order_by("title_key").values_list("id", "title"),
        "sessions": _sessions_to_offer(request, context.get("found")),
        "kinds": get_args(ResultKind),
        "roles": get_args(Role),
        "is_filtered": any(name in context["asked"] for name in FILTERS),
    }
    return render(request, "search/page.html", context)


@person_page("GET")
def box(request: PersonRequest) -> HttpResponse:
    return render(request, "search/results.html", _found(request, BOX_SIZE) | {"in_box": True})
