"""Accepting an invitation, and signing up."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase
from django.shortcuts import redirect

from apps.accounts import addresses, invitations, logins, sign_in, sign_up, throttle
from apps.accounts.middleware import MEMBER_KEY, TOKEN_KEY
from apps.accounts.views.guards import form_page, open_page
from apps.core.errors import Unavailable
from apps.tenants.models import Member


@open_page("GET", "POST")
def invitation(request: Any, secret: str) -> HttpResponseBase:
    offer = invitations.pending(secret)
    is_invitee = (
        request.user.is_authenticated
        and request.user.email == offer.email
        and not request.session.get(TOKEN_KEY)
    )
    if is_invitee and offer.leads_to:
        for member in request.memberships:
            if member.organisation_id == offer.organisation_id:
                request.session[MEMBER_KEY] = member.id
                return redirect(offer.leads_to)

    def submit() -> HttpResponseBase:
        if is_invitee:
            request.session[MEMBER_KEY] = invitations.accept(secret, request.user).id
            return redirect(offer.leads_to or settings.LOGIN_REDIRECT_URL)
        password = sign_in.unshared_password(request, offer.email)
        return _welcome(request, invitations.accept_as_newcomer(secret, password), offer.leads_to)

    context = {"invitation": offer, "is_invitee": is_invitee, "next": request.path}
    return form_page(request, "accounts/invitation.html", submit, **context)


@open_page("GET", "POST")
def new_login(request: Any) -> HttpResponseBase:
    sign_up.require_open()

    def submit() -> HttpResponseBase:
        throttle.count(request, "signup")
        email = logins.clean_email(request.POST.get("email", ""))
        return _welcome(request, sign_up.sign_up(email, sign_in.unshared_password(request, email)))

    return form_page(request, "accounts/sign_up.html", submit)


def _welcome(request: Any, member: Member, then: str = "") -> HttpResponseBase:
    if settings.SENDS_MAIL:
        with suppress(Unavailable):  # It is logged, and the Security page offers another try.
            addresses.ask_to_confirm(member.user, member.user.email)
    return sign_in.enter(request, member.user, sign_in.Way.PASSWORD, member.id, then=then)
