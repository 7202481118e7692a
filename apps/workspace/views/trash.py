from datetime import timedelta

from django.contrib import messages as toasts
from django.core.paginator import Paginator
from django.db.models import F, Value
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, person_page
from apps.recording.access import own_sessions, own_topics
from apps.recording.services import trash

PAGE_SIZE = 50


@person_page("GET")
def page(request: PersonRequest) -> HttpResponse:
    fields = ("id", "title", "archived_at")
    sessions = own_sessions(request.actor).exclude(archived_at=None)
    topics = own_topics(request.actor).exclude(archived_at=None)
    items = sessions.values(*fields, kind=Value("session"), count=F("message_count")).union(
        topics.values(*fields, kind=Value("topic"), count=Value(0)), all=True
    )
    shown = Paginator(items.order_by("-archived_at", "id"), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    kept_for = timedelta(request.member.organisation.trash_retention_days)
    rows = [{**item, "purge_date": item["archived_at"] + kept_for} for item in shown]
    return render(request, "workspace/trash.html", {"page": shown, "rows": rows})


@person_page("POST")
def delete_session(request: PersonRequest, session_id: str) -> HttpResponse:
    trash.delete_session(request.actor, session_id)
    return _done(request, "The session was deleted.")


@person_page("POST")
def delete_topic(request: PersonRequest, topic_id: str) -> HttpResponse:
    trash.delete_topic(request.actor, topic_id)
    return _done(request, "The topic was deleted.")


@person_page("POST")
def empty(request: PersonRequest) -> HttpResponse:
    trash.empty(request.actor)
    return _done(request, "The trash was emptied.")


def _done(request: PersonRequest, text: str) -> HttpResponse:
    toasts.success(request, text)
    return redirect("trash")
