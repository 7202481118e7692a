from typing import Any

from allauth.account.utils import get_next_redirect_url, perform_login
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from apps.accounts import sign_in
from apps.accounts.middleware import MEMBER_KEY, TOKEN_KEY
from apps.accounts.pages import go_to
from apps.core.errors import Refusal
from apps.tenants.models import Member


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def token_sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "accounts/login.html")
    try:
        member, token_id = sign_in.use_token(request.POST.get("token", ""))
    except Refusal as refusal:
        return render(request, "accounts/login.html", {"refusal": refusal})
    return _enter(request, member, token_id)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def link_sign_in(request: HttpRequest, secret: str) -> HttpResponse:
    # Only a POST uses the link up, so a chat app's preview of it does not.
    if request.method != "POST":
        return render(request, "accounts/link.html")
    try:
        member = sign_in.use_link(secret)
    except Refusal as refusal:
        return render(request, "accounts/link.html", {"refusal": refusal})
    return _enter(request, member)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect("login")


@require_POST
@login_required(redirect_field_name=None)
def switch_organisation(request: Any) -> HttpResponse:
    member_id = request.POST.get("member_id")
    if member_id not in [member.id for member in request.memberships]:
        raise Http404
    request.session[MEMBER_KEY] = member_id
    return go_to(request, "/dashboard")


@login_required
def security(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/security.html")


def _enter(request: HttpRequest, member: Member, token_id: str | None = None) -> HttpResponse:
    response: HttpResponse = perform_login(
        request,
        member.user,
        redirect_url=get_next_redirect_url(request),
        signal_kwargs={MEMBER_KEY: member.id, TOKEN_KEY: token_id},
    )
    return response
