"""The organisation's log, to read and to download."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet, Value
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from apps.activity import downloads, filters
from apps.audit import log as logs
from apps.audit import reading
from apps.audit.admin import history
from apps.audit.admin.display import shown
from apps.audit.admin.overview import Figure
from apps.audit.admin.pages import Pages
from apps.audit.admin.site import site
from apps.audit.models import Log, Pending
from apps.audit.readers import ADMIN
from apps.audit.registry import Kind
from apps.core.paging import page


def state_of(log: Log) -> str:
    return "failed" if log.fault else "verified" if log.verified_at else "not verified yet"


@admin.register(Log, site=site)
class LogPages(Pages[Log]):
    place, icon = 900, "scroll-text"
    title = "Audit log"
    about = (
        "Events about people's context are left out here, and are bare commitments in the export."
    )
    event_details = ["reason", "count"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Log]:
        return Log.objects.annotate(label=Value(self.title))

    def url_of(self, row: Log) -> str:
        return self.url

    def routes(self) -> list[tuple[str, Callable[..., Any], str]]:
        return [
            *(route for route in super().routes() if route[2] in ("changelist", "history")),
            ("checkpoint/", lambda request: downloads.checkpoint(), "checkpoint"),
            ("key/", lambda request: downloads.key(), "key"),
            ("export/", lambda request: downloads.export(ADMIN), "export"),
            ("proofs/<id:event_id>/", self.proof, "proof"),
        ]

    def proof(self, request: HttpRequest, event_id: str) -> HttpResponseBase:
        return downloads.proof(ADMIN, event_id)

    def overview(self, request: HttpRequest) -> Iterable[Figure]:
        log = Log.objects.first() or Log()
        yield Figure("Sealed events", log.size, state_of(log).capitalize(), self.url)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        log, query = logs.head(), filters.from_form(request)
        events, older = page(query.narrow(ADMIN.events()), query)
        rows = [
            {"entry": entry, "line": line, "details": history.described(entry.get("details", {}))}
            for entry, line in zip(
                reading.opened(events, ADMIN), history.entries(events, ()), strict=True
            )
        ]
        return self.render(
            request,
            "audit/log",
            title=self.title,
            log=log,
            state=state_of(log),
            verified_at=shown(log.verified_at),
            sealed_at=shown(log.sealed_at),
            waiting=Pending.objects.count(),
            rows=rows,
            older=older,
            query=query,
            kinds=list(Kind),
        )
