from datetime import datetime

import orjson
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from apps.accounts.pages import PersonRequest, back, go_to, person_page
from apps.context.pages import editor
from apps.context.payloads.profiles import ProfileDocument
from apps.context.selectors import PersonContext, context_of
from apps.context.services import profiles
from apps.core import http, jsontext, text
from apps.core.errors import Conflict, Invalid, TooLarge

MAX_UPLOAD_BYTES = 2 * 1024 * 1024


def _editor(request: PersonRequest, person: PersonContext, profile_id: str) -> HttpResponseBase:
    document = person.whole_document(person.profile_row(profile_id))
    confirmed = datetime.fromisoformat(document["preference_model"]["last_confirmed"]).date()
    shown = {"person": person, "id": profile_id, "confirmed": confirmed}
    return render(request, "context/profile.html", shown | editor.shown(document))


def _show(request: PersonRequest, saved: profiles.Saved, news: str) -> HttpResponseBase:
    messages.success(request, news)
    return go_to(request, reverse("profile", args=[saved.row.id]))


@person_page("GET", "POST")
def index(request: PersonRequest) -> HttpResponseBase:
    if request.method == "POST":
        body = ProfileDocument.read({"name": request.POST.get("name", "")})
        return _show(request, profiles.create(request.actor, body), "The profile was created.")
    person = context_of(request.actor.person_id)
    if person.active_profile is None:
        return render(request, "context/profiles.html")
    return _editor(request, person, person.active_profile.id)


@person_page("GET", "POST")
def edit(request: PersonRequest, profile_id: str) -> HttpResponseBase:
    person = context_of(request.actor.person_id)
    if request.method != "POST":
        return _editor(request, person, profile_id)
    stored = person.whole_document(person.profile_row(profile_id))
    if request.POST.get("updated", stored["updated"]) != stored["updated"]:
        raise Conflict("The profile was changed elsewhere. Copy what you need, then reload.")
    saved = profiles.update(request.actor, profile_id, editor.read(request.POST, stored))
    return _show(request, saved, "Saved.")


@person_page("POST")
def preview_flags(request: PersonRequest, profile_id: str) -> HttpResponseBase:
    """For what is being typed. It stores nothing."""
    person = context_of(request.actor.person_id)
    stored = person.whole_document(person.profile_row(profile_id))["private_context"]
    private = editor.read_values(request.POST, "private_context", stored, draft=True)
    shown = editor.preview(private, editor.read_overrides(request.POST))
    return render(request, "context/flag_preview.html", shown)


@person_page("POST")
def upload(request: PersonRequest) -> HttpResponseBase:
    file = request.FILES.get("file")
    if file is None:
        raise Invalid("Choose a file.")
    content = file.read(MAX_UPLOAD_BYTES + 1)
    if len(content) > MAX_UPLOAD_BYTES:
        raise TooLarge("The file is larger than 2 MiB, so it is no profile.")
    warnings: list[str] = []
    body = ProfileDocument.read(jsontext.loads(text.decode(content, warnings), warnings))
    return _show(request, profiles.create(request.actor, body), "The profile was uploaded.")


@person_page("GET")
def download(request: PersonRequest, profile_id: str) -> HttpResponseBase:
    person = context_of(request.actor.person_id)
    document = person.whole_document(person.profile_row(profile_id))
    name = f"{slugify(document['name']) or 'profile'}.vcp.json"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(
        orjson.dumps(document, option=orjson.OPT_INDENT_2), http.JSON, headers=headers
    )


@person_page("POST")
def confirm(request: PersonRequest, profile_id: str) -> HttpResponseBase:
    profiles.confirm(request.actor, profile_id)
    messages.success(request, "Your preferences are confirmed.")
    return back(request)


@person_page("POST")
def delete(request: PersonRequest, profile_id: str) -> HttpResponseBase:
    profiles.delete(request.actor, profile_id)
    messages.success(request, "The profile was deleted.")
    return go_to(request, reverse("profiles"))
