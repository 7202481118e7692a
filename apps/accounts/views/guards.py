"""Who may open the pages of a login, and how they refuse."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

import pydantic_core
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from apps.accounts import logins, sign_in
from apps.accounts.pages import go_to
from apps.core.errors import Invalid, RateLimited, Refusal

FRESH_SECONDS = 15 * 60

View = Callable[..., HttpResponseBase]


def _check_form(form: QueryDict) -> None:
    if any("\x00" in value for value in form.values()):
        raise Invalid("The form holds a NUL character.", "Type it again.")
    try:  # allauth's parser raises on a huge number or deep nesting.
        pydantic_core.from_json(form.get("credential") or "{}")
    except ValueError:
        raise Invalid("That passkey was not accepted.", "Try again, or another way in.") from None


def is_fresh(request: Any) -> bool:
    return bool(time.time() - request.session.get(sign_in.SIGNED_IN_AT_KEY, 0) <= FRESH_SECONDS)


def open_page(*methods: str) -> Callable[[View], View]:
    """For anyone. A refusal that the view lets through gets a page of its own."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Any, **ids: Any) -> HttpResponseBase:
            try:
                _check_form(request.POST)
                return view(request, **ids)
            except Refusal as refusal:
                return render(request, "refused.html", {"refusal": refusal}, status=refusal.status)

        allowed = [*methods, "HEAD"] if "GET" in methods else methods
        return never_cache(sensitive_post_parameters()(require_http_methods(allowed)(guarded)))

    return decorate


def login_page(*methods: str, changes_credentials: bool = True) -> Callable[[View], View]:
    """For a signed-in login of any role. Credentials need a recent sign-in, and not by token."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Any, **ids: Any) -> HttpResponseBase:
            wanted = request.path if "GET" in methods else "/accounts/security"
            if not request.user.is_authenticated:
                return go_to(request, redirect_to_login(wanted).url)
            if changes_credentials:
                sign_in.require_whole_login(request)
                # Someone who has only ever had a link has nothing to sign in again with.
                if not is_fresh(request) and logins.ways_in(request.user):
                    return go_to(request, redirect_to_login(wanted).url + "&again=1")
            return view(request, **ids)

        return open_page(*methods)(guarded)

    return decorate


def form_page(
    request: Any, template: str, submit: Callable[[], HttpResponseBase], **context: Any
) -> HttpResponseBase:
    """Shows a form, and shows it again with the cause when `submit` refuses."""
    if request.method != "POST":
        return render(request, template, context)
    try:
        return submit()
    except Refusal as refusal:
        return show_refusal(request, template, refusal, **context)


def show_refusal(request: Any, template: str, refusal: Refusal, **context: Any) -> HttpResponse:
    status = refusal.status if isinstance(refusal, RateLimited) else 200
    return render(request, template, {**context, "refusal": refusal}, status=status)
