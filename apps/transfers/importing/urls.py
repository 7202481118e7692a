from django.urls import path

from apps.transfers.importing import api as imports
from apps.transfers.importing import branches_api
from apps.transfers.importing import pages as views

api = [
    path("imports", imports.Imports.as_view()),
    path("imports/<id:import_id>", imports.OneImport.as_view()),
    path("imports/<id:import_id>/cancel", imports.Cancellation.as_view()),
    path("sessions/<id:session_id>/branches", branches_api.Branches.as_view()),
    path("sessions/<id:session_id>/branches/<id:branch_id>", branches_api.OneBranch.as_view()),
]

pages = [
    path("imports", views.index, name="imports"),
    path("imports/upload", views.upload, name="import-upload"),
    path("imports/<id:import_id>", views.report, name="import"),
    path("imports/<id:import_id>/progress", views.progress, name="import-progress"),
    path("imports/<id:import_id>/cancel", views.cancel, name="import-cancel"),
    path("sessions/<id:session_id>/branches", views.other_branches, name="branches"),
    path(
        "sessions/<id:session_id>/branches/<id:branch_id>/delete",
        views.delete_branch,
        name="branch-delete",
    ),
]
