from django.urls import path

from apps.activity import api as routes
from apps.activity import pages as views

api = [
    path("audit", routes.Events.as_view()),
    path("audit/checkpoint", routes.Checkpoint.as_view()),
    path("audit/key", routes.Key.as_view()),
    path("audit/export", routes.Export.as_view()),
    path("audit/consistency", routes.Consistency.as_view()),
    path("audit/<id:event_id>/proof", routes.Proof.as_view()),
]

pages = [
    path("activity", views.activity, name="activity"),
    path("activity/checkpoint", views.checkpoint, name="activity-checkpoint"),
    path("activity/key", views.key, name="activity-key"),
    path("activity/export", views.export, name="activity-export"),
    path("activity/<id:event_id>", views.event, name="activity-event"),
    path("activity/<id:event_id>/proof", views.proof, name="activity-proof"),
]
