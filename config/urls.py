from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from apps.accounts import urls as accounts
from apps.agents import urls as agents
from apps.constitutions import urls as constitutions
from apps.context import urls as context
from apps.core import health
from apps.recording import urls as recording
from apps.tokens import urls as tokens
from apps.workspace import admin_urls as admin
from apps.workspace import urls as workspace

# Routes are tried in order, so the busiest come first.
api = [
    *recording.api,
    *agents.api,
    *context.api,
    *constitutions.api,
    *tokens.api,
    *accounts.api,
    path("health", health.Health.as_view()),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerView.as_view(url_name="schema"), name="api-docs"),
    *recording.pages,
    *accounts.pages,
    *workspace.pages,
    *context.pages,
    *admin.pages,
]
