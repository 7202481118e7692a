from django.urls import path
from django.utils.module_loading import import_string

from apps.accounts import api as endpoints
from apps.accounts.views import entrance, joining, security
from apps.accounts.views.guards import View


def on_first_use(name: str) -> View:
    """The libraries for WebAuthn and OpenID Connect load only in a process that needs them."""
    return lambda request, **ids: import_string(f"apps.accounts.views.{name}")(request, **ids)


api = [
    path("me", endpoints.Me.as_view()),
    path("setup/status", endpoints.SetupStatus.as_view()),
    path("parties", endpoints.Parties.as_view()),
    path("parties/<id:party_id>", endpoints.OneParty.as_view()),
]

pages = [
    path("login", entrance.login, name="login"),
    path("login/link/<id:secret>", entrance.link, name="sign-in-link"),
    path("login/passkey", on_first_use("factors.passkey_sign_in"), name="passkey-sign-in"),
    path("login/provider", on_first_use("provider.sign_in"), name="provider-sign-in"),
    path(
        "login/<id:provider_id>/callback",
        on_first_use("provider.callback"),
        name="openid_connect_callback",
    ),
    path("login/second-step", on_first_use("factors.second_step"), name="mfa_authenticate"),
    path("login/forgot", entrance.forgot_password, name="forgot-password"),
    path("login/reset/<id:user_id>/<id:proof>", entrance.reset_password, name="reset-password"),
    path("login/new", joining.new_login, name="sign-up"),
    path("logout", entrance.sign_out, name="logout"),
    path("invitations/<id:secret>", joining.invitation, name="invitation"),
    path("accounts/switch", entrance.switch_organisation, name="switch-organisation"),
    path("accounts/notice", security.dismiss_notice, name="dismiss-notice"),
    path("accounts/security", security.overview, name="security"),
    path("accounts/set-up", security.set_up_founder, name="set-up-login"),
    path("accounts/password", security.password, name="change-password"),
    path("accounts/email", security.email, name="change-email"),
    path("accounts/email/<str:proof>", security.confirm_email, name="confirm-email"),
    path("accounts/browsers", security.sign_out_others, name="sign-out-others"),
    path("accounts/provider", on_first_use("provider.link"), name="link-provider"),
    path("accounts/provider/<int:pk>/remove", security.unlink_provider, name="unlink-provider"),
    path("accounts/app", on_first_use("factors.add_app"), name="mfa_activate_totp"),
    path("accounts/app/remove", on_first_use("factors.remove_app"), name="mfa_deactivate_totp"),
    path("accounts/passkeys", on_first_use("factors.add_passkey"), name="add-passkey"),
    path(
        "accounts/passkeys/<int:pk>/remove",
        on_first_use("factors.remove_passkey"),
        name="remove-passkey",
    ),
    path("accounts/codes", on_first_use("factors.recovery_codes"), name="mfa_view_recovery_codes"),
    path("accounts/codes/replace", on_first_use("factors.replace_codes"), name="replace-codes"),
    # allauth's names for our pages. None of its other pages is served.
    path("login", entrance.login, name="account_login"),
    path("accounts/security", security.overview, name="mfa_index"),
    path("accounts/security", security.overview, name="mfa_list_webauthn"),
]
