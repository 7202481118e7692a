from django.urls import URLPattern

from apps.transfers.exporting import urls as exporting
from apps.transfers.importing import urls as importing

api: list[URLPattern] = [*importing.api, *exporting.api]
pages: list[URLPattern] = [*importing.pages, *exporting.pages]
