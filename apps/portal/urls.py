from django.urls import URLPattern, path

from apps.portal import api as views

PERSON = "people/<id:person_id>"

api = [
    path(f"{PERSON}/context", views.PersonContext.as_view()),
    path("people", views.People.as_view()),
]
pages: list[URLPattern] = []
