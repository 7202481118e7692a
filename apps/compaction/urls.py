from django.urls import path

from apps.compaction import api as views
from apps.recording.urls import AGENT, SESSION

api = [
    path(f"{AGENT}/compaction-requests", views.AgentRequests.as_view()),
    path(f"{SESSION}/compaction-requests", views.Requests.as_view()),
    path("compaction-settings", views.Settings.as_view()),
]
