from django.contrib import messages as toasts
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F, Value
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel

from apps.accounts.pages import PersonRequest, person_page
from apps.core.errors import Conflict
from apps.core.payloads import validate
from apps.recording.access import access_session, access_topic, own_sessions, own_topics
from apps.recording.models import Session, Topic
from apps.recording.services import trash

PAGE_SIZE = 50


class Shown(BaseModel):
    shown_at: AwareDatetime


@person_page("GET")
def page(request: PersonRequest) -> HttpResponse:
    now = timezone.now()
    fields = ("id", "title", "archived_at")
    sessions = own_sessions(request.actor).exclude(archived_at=None)
    topics = own_topics(request.actor).exclude(archived_at=None)
    items = sessions.values(*fields, kind=Value("session"), count=F("message_count")).union(
        topics.values(*fields, kind=Value("topic"), count=Value(0)), all=True
    )
    shown = Paginator(items.order_by("-archived_at", "id"), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    organisation = request.member.organisation
    rows = [
        {**item, "purge_date": trash.purge_date(item["archived_at"], organisation)}
        for item in shown
    ]
    return render(request, "workspace/trash.html", {"page": shown, "rows": rows, "now": now})


# The page may be older than the trash, so these delete only what it can have shown.


@person_page("POST")
@transaction.atomic
def delete_session(request: PersonRequest, session_id: str) -> HttpResponse:
    _require_in_trash(access_session(request.actor, session_id, lock=True))
    trash.delete_session(request.actor, session_id)
    return _done(request, "The session was deleted.")


@person_page("POST")
@transaction.atomic
def delete_topic(request: PersonRequest, topic_id: str) -> HttpResponse:
    _require_in_trash(access_topic(request.actor, topic_id, lock=True))
    trash.delete_topic(request.actor, topic_id)
    return _done(request, "The topic was deleted.")


@person_page("POST")
@transaction.atomic
def empty(request: PersonRequest) -> HttpResponse:
    shown_at = validate(Shown, request.POST.dict()).shown_at
    for own in (own_topics, own_sessions):
        if own(request.actor).filter(archived_at__gt=shown_at).exists():
            raise Conflict("More was moved to the trash since you opened it. Nothing was deleted.")
    trash.empty(request.actor)
    return _done(request, "The trash was emptied.")


def _require_in_trash(item: Topic | Session) -> None:
    if not item.archived:
        raise Conflict(f"“{item.title}” is not in the trash, so it was not deleted.")


def _done(request: PersonRequest, text: str) -> HttpResponse:
    toasts.success(request, text)
    return redirect("trash")
