"""A session's tokens: the three prompts, and the manager."""

from typing import Literal

from django.http import HttpResponse
from django.shortcuts import render

from apps.accounts.pages import PersonRequest, person_page
from apps.core.http import base_url
from apps.recording import payloads
from apps.recording.access import access_session
from apps.recording.prompts import prompts, recording_url
from apps.recording.services import session_tokens
from apps.workspace import forms
from apps.workspace.views.dashboard import session_context

LIFETIMES = {"1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days", "never": "Never"}
PURPOSES = {
    "instruction": "Record this conversation",
    "import_instruction": "Import a conversation’s past",
    "export_instruction": "Continue from this session",
}


class NewToken(payloads.NewSessionToken):
    prompt: Literal["instruction", "import_instruction", "export_instruction"] = "instruction"


@person_page("POST")
def mint(request: PersonRequest, session_id: str) -> HttpResponse:
    fields = dict(forms.read(request, NewToken))
    purpose = fields.pop("prompt")
    session, (token, secret) = session_tokens.mint(request.actor, session_id, **fields)
    url = recording_url(base_url(request), session.id)
    context = {"token": token, "secret": secret, "url": url, "purpose": PURPOSES[purpose]}
    context["prompt"] = prompts(url, secret, session.mode)[purpose]
    is_local = url.startswith(("http://127.", "http://localhost", "http://[::1]"))
    return render(request, "workspace/prompt.html", context | {"is_local": is_local})


@person_page("GET", "POST")
def manage(request: PersonRequest, session_id: str) -> HttpResponse:
    if request.method == "POST":
        changes = forms.read(request, payloads.SessionTokenChanges)
        session_tokens.update(request.actor, session_id, **dict(changes))
    session = access_session(request.actor, session_id)
    context = session_context(request, session) | {"lifetimes": LIFETIMES, "purposes": PURPOSES}
    return render(
        request, "workspace/tokens.html", context | {"tokens": session_tokens.of_session(session)}
    )
