from django.urls import path

from apps.agents import api as views

api = [
    path("agent/sessions", views.AgentSessions.as_view()),
    path("parties/<id:party_id>/tokens", views.PartyTokens.as_view()),
]
