from django.urls import path, register_converter
from django.urls.converters import StringConverter

from apps.constitutions import api as views


class IdOrToken(StringConverter):
    regex = "[A-Za-z0-9_.-]{1,256}"


register_converter(IdOrToken, "id_or_token")

ONE = "constitutions/<id_or_token:constitution_id>"
ISSUER = "vcp/issuers/<id:issuer_id>"

api = [
    path("constitutions", views.Constitutions.as_view()),
    path(ONE, views.OneConstitution.as_view()),
    path(f"{ONE}/publish", views.Publish.as_view()),
    path(f"{ONE}/revoke", views.Revoke.as_view()),
    path(f"{ONE}/bundle", views.CurrentBundle.as_view()),
    path("parties/<id:party_id>/constitution", views.AgentConstitution.as_view()),
    path("vcp/identity/parse", views.ParseIdentity.as_view()),
    path("vcp/csm1/parse", views.ParseCsm1.as_view()),
    path(f"{ISSUER}/anchors", views.PublicAnchors.as_view()),
    path(f"{ISSUER}/revocations", views.PublicRevocations.as_view()),
    path(f"{ISSUER}/status", views.PublicStatus.as_view()),
]
