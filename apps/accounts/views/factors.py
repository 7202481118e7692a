"""allauth's second factors and passkeys, behind our guards and with our audit events."""

from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.mfa.base.views import AuthenticateView
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from allauth.mfa.webauthn import views as webauthn
from allauth.mfa.webauthn.forms import AddWebAuthnForm, LoginWebAuthnForm
from allauth.mfa.webauthn.internal.auth import begin_authentication, begin_registration
from django import forms
from django.db import DataError, transaction
from django.http import HttpResponseBase, JsonResponse
from django.shortcuts import redirect

from apps.accounts import logins, sign_in, throttle
from apps.accounts.views.entrance import LOGIN_PAGE
from apps.accounts.views.guards import login_page, open_page, show_refusal
from apps.accounts.views.security import done
from apps.core.errors import Unauthorised


class SecondStep(AuthenticateView):  # type: ignore[misc]
    def post(self, request: Any, *args: Any, **ids: Any) -> Any:
        if self.stage.began_with_passkey and "code" not in request.POST:
            return redirect("mfa_authenticate")  # One passkey is not both steps.
        return super().post(request, *args, **ids)

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        kinds = Authenticator.objects.filter(user=self.stage.login.user).values_list("type")
        return {
            **super().get_context_data(**given),
            "has_app": ("totp",) in kinds,
            "offers_passkey": ("webauthn",) in kinds and not self.stage.began_with_passkey,
        }


@open_page("GET", "POST")
def passkey_sign_in(request: Any) -> HttpResponseBase:
    throttle.count(request, "passkey")
    if request.method != "POST":
        return JsonResponse({"request_options": begin_authentication()})
    form = LoginWebAuthnForm(request.POST)
    try:
        with transaction.atomic():
            is_valid = form.is_valid()
    except DataError:  # allauth looks up the passkey's user handle as it came, NUL and all.
        is_valid = False
    if not is_valid:
        refusal = Unauthorised("That passkey was not accepted.", "Try again, or another way in.")
        return show_refusal(request, LOGIN_PAGE, refusal, next=get_next_redirect_url(request))
    form.save()
    return sign_in.enter(request, form.cleaned_data["credential"].user, sign_in.Way.PASSKEY)


class Announced:
    """For one of allauth's form views: its change and our event share a transaction."""

    change: str
    message: str
    request: Any

    def prepare(self) -> None:
        pass

    def form_valid(self, form: Any) -> Any:
        with transaction.atomic():
            self.prepare()
            response = super().form_valid(form)  # type: ignore[misc]
            logins.announce(self.request.user, self.change)
        done(self.request, self.message)
        return response


class Adding(Announced):
    change = "second_factor_added"

    def prepare(self) -> None:
        if not logins.has_second_factor(self.request.user):
            logins.sign_out_browsers(self.request.user)  # They never passed it.


class AddApp(Adding, totp.ActivateTOTPView):  # type: ignore[misc]
    message = "The authenticator app is on."


class RemoveApp(Announced, totp.DeactivateTOTPView):  # type: ignore[misc]
    change, message = "second_factor_removed", "The authenticator app is off."


class PasskeyForm(AddWebAuthnForm):  # type: ignore[misc]
    name = forms.CharField(required=False, max_length=100)


class AddPasskey(Adding, webauthn.AddWebAuthnView):  # type: ignore[misc]
    form_class = PasskeyForm
    message = "The passkey is added."

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        options = begin_registration(self.request.user, passwordless=True)
        return {"form": given.get("form"), "js_data": {"creation_options": options}}


class RemovePasskey(Announced, webauthn.RemoveWebAuthnView):  # type: ignore[misc]
    change, message = "second_factor_removed", "The passkey is removed."

    def prepare(self) -> None:
        logins.keep_a_way_in(self.request.user)


class ReplaceCodes(Announced, codes.GenerateRecoveryCodesView):  # type: ignore[misc]
    change, message = "recovery_codes_replaced", "The earlier codes no longer work."


second_step = open_page("GET", "POST")(SecondStep.as_view())
add_app = login_page("GET", "POST")(AddApp.as_view())
remove_app = login_page("GET", "POST")(RemoveApp.as_view())
add_passkey = login_page("GET", "POST")(AddPasskey.as_view())
remove_passkey = login_page("GET", "POST")(RemovePasskey.as_view())
recovery_codes = login_page("GET")(codes.view_recovery_codes)
replace_codes = login_page("GET", "POST")(ReplaceCodes.as_view())
