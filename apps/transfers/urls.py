from django.urls import URLPattern

from apps.transfers.importing import urls as importing

api: list[URLPattern] = [*importing.api]
pages: list[URLPattern] = [*importing.pages]
