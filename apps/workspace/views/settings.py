"""A person's own settings: time zone, admin token and personal tokens."""

from functools import cache

from django.contrib import messages as toasts
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from apps.accounts import sign_in
from apps.accounts.pages import PersonRequest, person_page
from apps.compaction.services import wishes
from apps.core.paging import PageQuery
from apps.core.paging import page as page_of
from apps.tenants.actors import EVERY_SCOPE
from apps.tokens import admin_token, scopes
from apps.tokens import services as tokens
from apps.tokens.models import Kind, Token
from apps.tokens.payloads import NewPersonalToken
from apps.workspace import forms, time_zones
from apps.workspace.views.tokens import LIFETIMES


@cache
def _zone_options() -> SafeString:
    return format_html_join("", "<option>{}</option>", ([zone] for zone in time_zones.names()))


@person_page("GET")
def page(request: PersonRequest) -> HttpResponse:
    own = Token.objects.filter(member=request.member, source="").exclude(kind=Kind.SESSION)
    found, next_cursor = page_of(own, PageQuery(cursor=request.GET.get("cursor", ""), limit=30))
    context = {
        "compaction": wishes.model_settings(request.member.id),
        "zone_options": _zone_options(),
        "admin_token": admin_token.current(request.member.id),
        "admin_token_is_fixed": admin_token.is_set_by_environment(request.member),
        "tokens": found,
        "next_cursor": next_cursor,
        "lifetimes": LIFETIMES,
    }
    return render(request, "workspace/settings.html", context)


@person_page("POST")
def set_time_zone(request: PersonRequest) -> HttpResponse:
    time_zones.choose(request.actor, forms.text(request.POST, "time_zone").strip())
    toasts.success(request, "Time zone saved.")
    return redirect("settings")


@person_page("POST")
def set_admin_token(request: PersonRequest) -> HttpResponse:
    secret = forms.text(request.POST, "new_token").strip() or tokens.new_secret()
    old = admin_token.current(request.member.id)
    new = admin_token.choose(request.actor, secret)
    if old:
        sign_in.follow_token(request, old.id, new.id)
    return render(request, "workspace/secret.html", {"token": new, "secret": secret})


@person_page("POST")
def mint_token(request: PersonRequest) -> HttpResponse:
    wanted = forms.read(request, NewPersonalToken)
    granted = [scopes.READ if request.POST.get("access") == "read" else EVERY_SCOPE]
    token, secret = tokens.mint_personal(
        request.actor, name=wanted.name, granted=granted, expires_in=wanted.expires_in
    )
    return render(request, "workspace/secret.html", {"token": token, "secret": secret})


@person_page("POST")
def revoke_token(request: PersonRequest, token_id: str) -> HttpResponse:
    tokens.revoke(request.actor, token_id)
    toasts.success(request, "The token was revoked.")
    return redirect("settings")
