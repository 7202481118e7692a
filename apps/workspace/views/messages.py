"""Reading further in a session, and editing, redacting and deleting its messages."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from pydantic import BaseModel, Field

from apps.accounts.pages import PersonRequest, person_page
from apps.core.errors import Conflict
from apps.core.payloads import validate
from apps.recording import payloads
from apps.recording.access import access_session, read_session
from apps.recording.services import messages
from apps.workspace import forms, reading
from apps.workspace.views.dashboard import session_context


class Further(BaseModel):
    before: int | None = Field(None, ge=1, lt=2**31)
    after: int = Field(0, ge=0, lt=2**31)


def render_further(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    where, session = validate(Further, request.GET.dict()), context["session"]
    window = (
        reading.before(session, where.before)
        if where.before
        else reading.after(session, where.after)
    )
    reaches_the_end = not where.before and not window.has_later
    context |= {"window": window, "reaches_the_end": reaches_the_end}
    return render(request, "workspace/further.html", context)


def render_whole(request: HttpRequest, context: dict[str, Any], message_id: str) -> HttpResponse:
    window = reading.Window([reading.whole(context["session"], message_id)])
    return render(request, "workspace/further.html", context | {"window": window, "unfolded": True})


@person_page("GET")
def further(request: PersonRequest, session_id: str) -> HttpResponse:
    return render_further(
        request, session_context(request, read_session(request.actor, session_id))
    )


@person_page("GET")
def whole(request: PersonRequest, session_id: str, message_id: str) -> HttpResponse:
    context = session_context(request, read_session(request.actor, session_id))
    return render_whole(request, context, message_id)


@person_page("GET", "POST")
def edit(request: PersonRequest, session_id: str, message_id: str) -> HttpResponse:
    if request.method != "POST":
        return _dialog(request, "workspace/edit_message.html", session_id, message_id)
    content = forms.read(request, payloads.MessageEdit).content
    with transaction.atomic():
        stored = reading.whole(access_session(request.actor, session_id, lock=True), message_id)
        # Saving an older copy would bring back what was redacted since.
        if stored.edited_at != request.POST.get("edited_at", ""):
            raise Conflict("The message was changed elsewhere. Copy your text, and edit it again.")
        _, warnings = messages.edit(request.actor, session_id, message_id, content)
    return _changed(request, session_id, message_id, warnings)


@person_page("GET", "POST")
def redact(request: PersonRequest, session_id: str, message_id: str) -> HttpResponse:
    if request.method != "POST":
        return _dialog(request, "workspace/redact_message.html", session_id, message_id)
    passage = None if "everything" in request.POST else forms.text(request.POST, "passage")
    messages.redact(request.actor, session_id, message_id, passage)
    return _changed(request, session_id, message_id, [])


@person_page("POST")
def delete(request: PersonRequest, session_id: str) -> HttpResponse:
    ids = validate(
        payloads.MessageIds, {"message_ids": request.POST.get("ids", "").split()}
    ).message_ids
    messages.delete(request.actor, session_id, ids)
    context = session_context(request, access_session(request.actor, session_id))
    return render(request, "workspace/revised.html", context | {"deleted": ids})


def _dialog(
    request: PersonRequest, template: str, session_id: str, message_id: str
) -> HttpResponse:
    session = access_session(request.actor, session_id)
    return render(request, template, {"message": reading.whole(session, message_id)})


def _changed(
    request: PersonRequest, session_id: str, message_id: str, warnings: list[str]
) -> HttpResponse:
    session = access_session(request.actor, session_id)
    window = reading.Window([reading.whole(session, message_id)])
    context = session_context(request, session) | {"window": window, "warnings": warnings}
    return render(request, "workspace/revised.html", context | {"unfolded": True})
