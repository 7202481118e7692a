"""The Security page, and the login's password, address and browsers."""

import time
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.http import HttpResponseBase
from django.shortcuts import redirect, render

from apps.accounts import addresses, logins, sign_in, throttle
from apps.accounts.middleware import TOKEN_KEY
from apps.accounts.pages import back
from apps.accounts.sign_in import Way
from apps.accounts.views.guards import form_page, login_page
from apps.core.errors import Forbidden
from apps.tenants.models import User

OPERATOR_ENTRY_SEEN_KEY = "operator_entry_seen"


def done(request: Any, message: str) -> HttpResponseBase:
    """Ends a change. This browser stays signed in, though the change may sign others out."""
    update_session_auth_hash(request, request.user)
    request.session.pop(sign_in.SUGGEST_PASSWORD_KEY, None)
    messages.success(request, message)
    return redirect("security")


@login_page("GET", changes_credentials=False)
def overview(request: Any) -> HttpResponseBase:
    if request.session.get(TOKEN_KEY):
        context = {"may_set_up": sign_in.may_set_up_login(request)}
        return render(request, "accounts/security_by_token.html", context)
    factors = list(Authenticator.objects.filter(user=request.user).order_by("created_at"))
    by_type = {factor.type: factor for factor in factors}
    codes = by_type.get(Authenticator.Type.RECOVERY_CODES)
    return render(
        request,
        "accounts/security.html",
        {
            "app": by_type.get(Authenticator.Type.TOTP),
            "passkeys": [it for it in factors if it.type == Authenticator.Type.WEBAUTHN],
            "codes_left": len(codes.wrap().get_unused_codes()) if codes else None,
            "links": SocialAccount.objects.filter(user=request.user).order_by("date_joined"),
        },
    )


@login_page("GET", "POST", changes_credentials=False)
def set_up_founder(request: Any) -> HttpResponseBase:
    if not sign_in.may_set_up_login(request):
        raise Forbidden("This login cannot be set up with a token.", "Sign in another way.")

    def submit() -> HttpResponseBase:
        email = logins.clean_email(request.POST.get("email", ""))
        password = sign_in.unshared_password(request, email, but=request.user)
        with transaction.atomic():
            user = User.objects.get(pk=request.user.pk)  # A refusal must leave ours unchanged.
            logins.confirm_email(user, email)  # The founder is the operator, whose word counts.
            logins.set_password(user, password)
        request.user = user
        request.session.update(
            {TOKEN_KEY: None, sign_in.WAY_KEY: Way.PASSWORD, sign_in.SIGNED_IN_AT_KEY: time.time()}
        )
        return done(request, "You can now sign in with your email and password.")

    return form_page(request, "accounts/set_up.html", submit)


@login_page("GET", "POST")
def password(request: Any) -> HttpResponseBase:
    def submit() -> HttpResponseBase:
        user = request.user
        logins.set_password(user, sign_in.unshared_password(request, user.email, but=user))
        return done(request, "Your password is saved. Other browsers are signed out.")

    return form_page(request, "accounts/password.html", submit)


@login_page("GET", "POST")
def email(request: Any) -> HttpResponseBase:
    def submit() -> HttpResponseBase:
        wanted = logins.clean_email(request.POST.get("email", ""))
        if request.user.is_superuser:
            logins.confirm_email(request.user, wanted)
            return done(request, "Your address is saved.")
        throttle.count(request, "send_mail", wanted)
        addresses.ask_to_confirm(request.user, wanted)
        return done(request, f"Open the link that was sent to {wanted}.")

    return form_page(request, "accounts/email.html", submit)


@login_page("GET", "POST", changes_credentials=False)
def confirm_email(request: Any, proof: str) -> HttpResponseBase:
    sign_in.require_whole_login(request)  # The sign-in was fresh when the link was asked for.
    wanted = addresses.to_confirm(request.user, proof)

    def submit() -> HttpResponseBase:
        logins.confirm_email(request.user, wanted)
        return done(request, "Your address is confirmed.")

    return form_page(request, "accounts/confirm_email.html", submit, email=wanted)


@login_page("POST", changes_credentials=False)
def sign_out_others(request: Any) -> HttpResponseBase:
    sign_in.require_whole_login(request)
    with transaction.atomic():
        logins.sign_out_browsers(request.user)
        logins.announce(request.user, "browsers_signed_out")
    return done(request, "Other browsers are signed out.")


@login_page("POST")
def unlink_provider(request: Any, pk: int) -> HttpResponseBase:
    with transaction.atomic():
        if link := SocialAccount.objects.filter(user=request.user, pk=pk).first():
            logins.keep_a_way_in(request.user)
            link.delete()
            logins.announce(request.user, "provider_unlinked")
    return done(request, "The provider is unlinked.")


@login_page("POST", changes_credentials=False)
def dismiss_notice(request: Any) -> HttpResponseBase:
    if request.POST.get("notice") == "password":
        request.session.pop(sign_in.SUGGEST_PASSWORD_KEY, None)
    elif request.session.get(sign_in.WAY_KEY) in (Way.LINK, Way.TOKEN):
        # This may be the operator, who must not hide the notice from the person.
        request.session[OPERATOR_ENTRY_SEEN_KEY] = str(request.user.operator_entry_at)
    else:
        User.objects.filter(pk=request.user.pk).update(operator_entry_at=None)
    return back(request)
