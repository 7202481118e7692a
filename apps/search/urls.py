from django.urls import path

from apps.search import api as views
from apps.search import pages as person_pages

api = [path("search", views.Search.as_view())]
pages = [
    path("search", person_pages.page, name="search-page"),
    path("search/box", person_pages.box, name="search-box"),
]
