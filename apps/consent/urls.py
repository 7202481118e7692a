from django.urls import URLPattern, path

from apps.consent import api as views

ONE = "consents/<id:consent_id>"

api = [
    path("consents", views.Consents.as_view()),
    path(ONE, views.OneConsent.as_view()),
    path(f"{ONE}/readers", views.Readers.as_view()),
    path(f"{ONE}/receipts", views.Receipts.as_view()),
]
pages: list[URLPattern] = []
