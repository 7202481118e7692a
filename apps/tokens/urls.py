from django.urls import path

from apps.tokens import api as views

api = [
    path("tokens", views.Tokens.as_view()),
    path("tokens/<id:token_id>", views.OneToken.as_view()),
    path("auth/check", views.AuthCheck.as_view()),
    path("auth/token", views.AdminToken.as_view()),
]
