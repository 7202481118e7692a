from django.urls import path

from apps.accounts import api as endpoints
from apps.accounts import views

api = [
    path("me", endpoints.Me.as_view()),
    path("setup/status", endpoints.SetupStatus.as_view()),
    path("parties", endpoints.Parties.as_view()),
    path("parties/<id:party_id>", endpoints.OneParty.as_view()),
]

pages = [
    path("login", views.token_sign_in, name="login"),
    path("login/link/<id:secret>", views.link_sign_in, name="sign-in-link"),
    path("logout", views.sign_out, name="logout"),
    path("accounts/switch", views.switch_organisation, name="switch-organisation"),
    path("accounts/security", views.security, name="security"),
    path("invitations/<id:secret>", views.security, name="invitation"),
]
