"""Creating, renaming, moving and trashing topics and sessions."""

from django.contrib import messages as toasts
from django.http import HttpResponse
from django.shortcuts import redirect

from apps.accounts.pages import PersonRequest, back, person_page
from apps.recording import payloads
from apps.recording.services import sessions, topics
from apps.workspace import forms


@person_page("POST")
def new_session(request: PersonRequest) -> HttpResponse:
    session = sessions.create(request.actor, **dict(forms.read(request, payloads.NewSession)))
    return redirect(f"/dashboard?session={session.id}")


@person_page("POST")
def change_session(request: PersonRequest, session_id: str) -> HttpResponse:
    wanted = forms.read(request, payloads.SessionChanges).given()
    session = sessions.update(request.actor, session_id, **wanted)
    _confirm_trash(request, session.title, wanted)
    if wanted.get("archived") and session.id in request.headers.get("Referer", ""):
        return redirect("dashboard")
    return back(request)


@person_page("POST")
def new_topic(request: PersonRequest) -> HttpResponse:
    topic = topics.create(request.actor)
    toasts.success(
        request, f"Created “{topic.title}”. Drag sessions into it, or rename it from its menu."
    )
    return back(request)


@person_page("POST")
def change_topic(request: PersonRequest, topic_id: str) -> HttpResponse:
    wanted = forms.read(request, payloads.TopicChanges).given()
    _confirm_trash(request, topics.update(request.actor, topic_id, **wanted).title, wanted)
    return back(request)


def _confirm_trash(request: PersonRequest, title: str, wanted: dict[str, object]) -> None:
    if "archived" in wanted:
        text = f"Moved “{title}” to the trash." if wanted["archived"] else f"Restored “{title}”."
        toasts.success(request, text)
