"""What every page of a signed-in person shares: who may open it, and how it refuses."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Concatenate, ParamSpec
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from apps.core.errors import Conflict, NotFound, Refusal
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Role

Ids = ParamSpec("Ids")

LANDINGS = ("/", "/dashboard")
PEOPLE = (Role.ADMIN, Role.MEMBER)


class PersonRequest(HttpRequest):
    member: Member
    actor: Actor


class StalePage(Conflict):
    """Going back would not show the page that it came from."""


View = Callable[Concatenate[PersonRequest, Ids], HttpResponseBase]


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def time_zone_of(request: HttpRequest) -> ZoneInfo:
    """The member's choice, else the browser's, which `theme.js` puts into a cookie."""
    chosen = getattr(getattr(request, "member", None), "time_zone", "")
    try:
        return ZoneInfo(chosen or request.COOKIES.get("time_zone", "UTC"))
    except (KeyError, OSError, ValueError):
        return ZoneInfo("UTC")


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """A redirect of the whole page, also when htmx asked for a part of it."""
    return HttpResponse(headers={"HX-Redirect": url}) if is_htmx(request) else redirect(url)


def _came_from(request: HttpRequest) -> str:
    url = request.headers.get("Referer", "")
    return url if url_has_allowed_host_and_scheme(url, {request.get_host()}) else "/"


def back(request: HttpRequest) -> HttpResponse:
    return go_to(request, _came_from(request))


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    is_page = request.method != "POST" and not is_htmx(request)
    wanted = request.get_full_path() if is_page else _came_from(request)
    return go_to(request, redirect_to_login(wanted).url)


def _require_same_member(request: PersonRequest) -> None:
    """Tabs share one sign-in, so `frame.js` says whose page this was when it was opened."""
    opened_by = request.headers.get("X-Opened-By") or request.POST.get("opened_by")
    if opened_by not in (None, request.member.id):
        raise StalePage(
            f"Another tab switched to {request.member.organisation}, so nothing was done here.",
            "Switch back, or start again there.",
        )


def person_page(*methods: str) -> Callable[[View[Ids]], Callable[..., HttpResponseBase]]:
    """For an admin or a member. The view may let a service's refusal through."""
    return member_page(*methods, roles=PEOPLE)


def member_page(
    *methods: str, roles: Collection[str]
) -> Callable[[View[Ids]], Callable[..., HttpResponseBase]]:
    def decorate(view: View[Ids]) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def guarded(request: Any, *args: Any, **ids: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return ask_to_sign_in(request)
            if request.member is None or request.member.role not in roles:
                if request.member and request.path in LANDINGS:
                    return redirect("portal")
                return render(request, "accounts/no_workspace.html", status=403)
            request.actor = Actor.person(request.member)
            try:
                _require_same_member(request)
                with timezone.override(time_zone_of(request)):
                    return view(request, *args, **ids)
            except Refusal as refusal:
                return refuse(request, refusal)

        guarded.methods = methods  # type: ignore[attr-defined]
        allowed = [*methods, "HEAD"] if "GET" in methods else methods
        return never_cache(require_http_methods(allowed)(guarded))

    return decorate


def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(refusal.message, "text/plain; charset=utf-8", refusal.status)
    if isinstance(refusal, NotFound):
        raise Http404
    if request.method != "POST" or isinstance(refusal, StalePage):
        return render(request, "refused.html", {"refusal": refusal}, status=refusal.status)
    messages.error(request, refusal.message)
    return back(request)
