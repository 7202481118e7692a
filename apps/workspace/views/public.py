"""`/s/<id>`: a session that its owner made public."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from apps.accounts.pages import refuse, time_zone_of
from apps.core.errors import Refusal
from apps.recording.access import public_session
from apps.tenants.scope import scope
from apps.workspace import forms, reading
from apps.workspace.views import messages


def public_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @require_safe
    @wraps(view)
    def opened(request: HttpRequest, session_id: str, **ids: str) -> HttpResponse:
        try:
            session = public_session(session_id)
            url = f"/s/{session.id}"
            with scope(session.organisation_id), timezone.override(time_zone_of(request)):
                return view(
                    request, {"session": session, "parts_url": url, "link": f"{url}?"}, **ids
                )
        except Refusal as refusal:
            return refuse(request, refusal)

    return opened


@public_page
def page(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    session, wanted = context["session"], forms.id_in_query(request, "message")
    window = (wanted and reading.starting_at(session, wanted)) or reading.after(session, 0)
    return render(request, "workspace/public.html", context | {"window": window, "wanted": wanted})


further = public_page(messages.render_further)
whole = public_page(messages.render_whole)
