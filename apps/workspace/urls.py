from django.urls import path

from apps.workspace import plain

pages = [path("dashboard", plain.dashboard, name="dashboard")]
