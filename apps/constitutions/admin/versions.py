from collections.abc import Callable
from difflib import unified_diff
from typing import Any

from django.contrib import admin
from django.db.models import CharField, Q, QuerySet, Value
from django.db.models.functions import Concat
from django.http import HttpRequest, HttpResponse

from apps.audit.admin.display import badge
from apps.audit.admin.filters import one_of
from apps.audit.admin.operations import operation
from apps.audit.admin.pages import Pages
from apps.audit.admin.site import site
from apps.constitutions.admin.forms import RevocationForm
from apps.constitutions.models import Version
from apps.constitutions.services import publishing, signing
from apps.core import http
from apps.tenants.actors import Actor


def diff(old: str, new: str) -> list[str]:
    return list(unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]


@admin.register(Version, site=site)
class VersionPages(Pages[Version]):
    place, icon = 71, "layers"
    about = "A published version never changes. It can only be revoked."
    list_display = ["called", "state", "created_at"]
    facts = ["revoked_at", "revocation_reason", "good_until"]
    search_fields = ["label"]
    list_filter = [one_of("status", published=Q(revoked_at=None), revoked=~Q(revoked_at=None))]
    actions = ["revoke"]
    event_details = ["reason"]
    detail_template = "constitutions/version"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Version]:
        label = Concat("constitution__name", Value("@"), "number", output_field=CharField())
        return Version.objects.filter(constitution__owner=None).annotate(label=label)

    @admin.display(description="version", ordering="label")
    def called(self, version: Version) -> str:
        return self.label(version)

    @admin.display(description="status")
    def state(self, version: Version) -> str:
        return badge(version.status)

    def detail_context(self, row: Version) -> dict[str, Any]:
        others = Version.objects.filter(constitution_id=row.constitution_id).exclude(pk=row.pk)
        return {"version": row, "others": others.order_by("-pk").values_list("number", flat=True)}

    def routes(self) -> list[tuple[str, Callable[..., Any], str]]:
        return [
            *super().routes(),
            ("<slug:reference>/diff/", self.diff_page, "diff"),
            ("<slug:reference>/bundle/", self.bundle, "bundle"),
        ]

    def diff_page(self, request: HttpRequest, reference: str) -> HttpResponse:
        new = self.find(request, reference)
        old = publishing.access_version(new.constitution, request.GET.get("since"))
        return self.render(
            request,
            "constitutions/compare",
            title=f"From {old.number} to {new.number}",
            back={"url": self.url_of(new), "title": self.label(new)},
            diff=diff(old.source, new.source),
        )

    def bundle(self, request: HttpRequest, reference: str) -> HttpResponse:
        version = self.find(request, reference)
        response = http.json_response(signing.current_bundle(version.id))
        response["Content-Disposition"] = f'attachment; filename="{self.label(version)}.json"'
        return response

    @operation(
        "Revoke",
        "It stops at once and for good. The newest other version takes its place. Without one, "
        "agents that it binds are refused until you publish one or stop using it.",
        applies=lambda version: not version.revoked_at,
        form=RevocationForm,
    )
    def revoke(self, actor: Actor, version: Version, reason: str) -> None:
        publishing.revoke(actor, version.constitution_id, version.number, reason)
