from django.urls import path

from apps.transfers.exporting import api as exports
from apps.transfers.exporting import pages as views

api = [
    path("archive", exports.Archive.as_view()),
    path("archive/history", exports.History.as_view()),
    path("sessions/<id:session_id>/export", exports.SessionExport.as_view()),
]

pages = [
    path("export", views.index, name="export"),
    path("export/archive", views.archive, name="export-archive"),
    path("export/history", views.imported_history, name="imported-history"),
    path("export/history/delete", views.delete_history, name="imported-history-delete"),
    path("sessions/<id:session_id>/downloads", views.session_choices, name="session-downloads"),
    path("sessions/<id:session_id>/export", views.session, name="session-export"),
]
