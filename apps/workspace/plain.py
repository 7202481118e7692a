from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, person_page
from apps.core.http import base_url
from apps.recording.access import access_session, own_sessions
from apps.recording.prompts import prompts, recording_url
from apps.recording.services import session_tokens, sessions


@person_page("GET", "POST")
def dashboard(request: PersonRequest) -> HttpResponse:
    actor, session_id, prompt = request.actor, request.GET.get("session"), ""
    session = access_session(actor, session_id) if session_id else None
    if request.method == "POST":
        if session is None:
            return redirect(f"/dashboard?session={sessions.create(actor).id}")
        secret = session_tokens.mint(actor, session.id)[1].secret
        url = recording_url(base_url(request), session.id)
        prompt = prompts(url, secret, session.mode)["instruction"]
    context = {"sessions": own_sessions(actor), "session": session, "prompt": prompt}
    return render(request, "workspace/plain.html", context)
