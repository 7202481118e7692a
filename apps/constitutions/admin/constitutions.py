from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from apps.audit.admin.filters import one_of
from apps.audit.admin.operations import attempt, operation
from apps.audit.admin.pages import Pages
from apps.audit.admin.site import actor_of, site
from apps.audit.models import Event
from apps.constitutions.admin import forms
from apps.constitutions.admin.simulator import simulate
from apps.constitutions.admin.versions import diff
from apps.constitutions.models import Constitution, Issuer, Version
from apps.constitutions.protocol.pdp import STRICTNESS
from apps.constitutions.services import bindings, founding, importing, publishing, signing
from apps.core.errors import Refusal
from apps.core.text import clean
from apps.tenants.actors import Actor


def _posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def _conflicts(constitution: Constitution, text: str) -> Any:
    binds = publishing.binds_by_default(constitution)
    return publishing.conflicts(constitution, publishing.read(text), binds=binds)


@admin.register(Constitution, site=site)
class ConstitutionPages(Pages[Constitution]):
    place, icon = 70, "scale"
    about = (
        "The rules for agents. One that does not bind everyone applies where a person chooses it."
    )
    list_display = ["name", "binds_everyone", "published", "has_draft"]
    facts = ["imported_from", "created_at"]
    search_fields = ["name"]
    list_filter = [
        one_of("binds", everyone=Q(binds_organisation=True), chosen=Q(binds_organisation=False))
    ]
    actions = ["publish", "publish_for_choice", "bind", "unbind", "discard_draft"]
    change_list_template = "admin/constitutions/list.html"
    detail_template = "constitutions/constitution"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Constitution]:
        usable = Version.objects.filter(constitution=OuterRef("pk"), revoked_at=None)
        return Constitution.objects.filter(owner=None).annotate(
            label=F("name"), is_published=Exists(usable)
        )

    def binds_everyone(self, row: Constitution) -> bool:
        return row.binds_organisation

    def published(self, row: Any) -> bool:
        return bool(row.is_published)

    def has_draft(self, row: Constitution) -> bool:
        return bool(row.draft)

    def detail_context(self, row: Constitution) -> dict[str, Any]:
        versions = list(row.versions.order_by("-pk"))
        return {
            "versions": [(it, site.pages_of(Version).url_of(it)) for it in versions],
            "can_edit": not row.imported_from,
            "has_draft": bool(row.draft),
            "diff": diff(versions[0].source if versions else "", row.draft) if row.draft else [],
            "conflicts": _conflicts(row, row.draft) if row.draft else [],
        }

    def routes(self) -> list[tuple[str, Callable[..., Any], str]]:
        return [
            *super().routes(),
            ("write/", self.editor, "write"),
            ("<slug:reference>/edit/", self.editor, "edit"),
            ("import/", self.import_page, "import"),
            ("simulate/", self.simulator, "simulate"),
            ("enforcement/", self.enforcement, "enforcement"),
        ]

    def editor(self, request: HttpRequest, reference: str | None = None) -> HttpResponse:
        row, actor = self.find(request, reference) if reference else None, actor_of(request)
        context: dict[str, Any] = {"starters": [] if row else founding.STARTERS}
        if request.method == "POST":
            text = clean(request.POST.get("text", ""), []).replace("\r\n", "\n")
            try:
                if request.POST.get("do") == "save":
                    saved = publishing.save_draft(actor, text, reference)
                    messages.success(request, "The draft was saved. It binds nobody yet.")
                    return redirect(self.url_of(saved))
                target = row or publishing.find_or_start(actor, publishing.read(text).id)
                context |= {"conflicts": _conflicts(target, text), "is_checked": True}
            except Refusal as refusal:
                context["problems"] = refusal.extra.get("details") or [{"message": refusal.message}]
        elif row:
            text = row.draft or row.versions.latest("pk").source
        else:
            name = request.GET.get("starter", "")
            text = founding.starter(name if name in founding.STARTERS else "ambassador")[0]
        title = f"Edit {row.name}" if row else "Write a constitution"
        return self.render(request, "constitutions/editor", title=title, text=text, **context)

    def import_page(self, request: HttpRequest) -> HttpResponse:
        form, actor = forms.ImportForm(_posted(request)), actor_of(request)
        if form.is_valid():
            try:
                verified = importing.verify(
                    actor, form.cleaned_data["text"], form.cleaned_data["scope"]
                )
                imported = importing.store(actor, verified)
            except Refusal as refusal:
                form.add_error(None, refusal.message)
            else:
                messages.success(request, "VALID. It was imported.")
                return redirect(self.url_of(imported))
        return self.render(request, "form", title="Import a bundle", verb="Import", form=form)

    def simulator(self, request: HttpRequest) -> HttpResponse:
        form, result = forms.SimulatorForm(_posted(request)), {}
        if form.is_valid():
            try:
                result = simulate(form)
            except Refusal as refusal:
                form.add_error(None, refusal.message)
        return self.render(
            request,
            "constitutions/simulator",
            title="Simulator",
            verb="Decide",
            form=form,
            **result,
        )

    def enforcement(self, request: HttpRequest) -> HttpResponse:
        issuer = Issuer.objects.get()
        form = forms.EnforcementForm(_posted(request), initial=vars(issuer))

        def save(**fields: Any) -> list[None]:
            bindings.configure(actor_of(request), **fields)
            return []

        if attempt(form, save) is not None:
            messages.success(request, "The settings were saved.")
            return redirect(request.path)
        since = timezone.now() - timedelta(days=1)
        totals = Event.objects.filter(action="decision.made", created_at__gt=since).aggregate(
            **{it: Count("pk", filter=Q(details__decision=it)) for it in STRICTNESS}
        )
        return self.render(
            request,
            "constitutions/enforcement",
            title="Enforcement",
            verb="Save",
            form=form,
            totals=totals.items(),
            issuer=issuer,
            public=signing.public_path(issuer),
        )

    @operation(
        "Publish for everyone",
        "The draft is scanned and signed, can never change again, and binds every agent at once.",
        applies=lambda row: bool(row.draft),
        destructive=False,
    )
    def publish(self, actor: Actor, row: Constitution) -> None:
        publishing.publish(actor, row.id, binds=True)

    @operation(
        "Publish for choosing",
        "The draft is scanned and signed, and applies only where a person chooses it.",
        applies=lambda row: bool(row.draft) and not row.binds_organisation,
        destructive=False,
    )
    def publish_for_choice(self, actor: Actor, row: Constitution) -> None:
        publishing.publish(actor, row.id, binds=False)

    @operation(
        "Bind everyone",
        "Its newest version binds every agent at once.",
        applies=lambda row: row.is_published and not row.binds_organisation,
        destructive=False,
    )
    def bind(self, actor: Actor, row: Constitution) -> None:
        publishing.bind_organisation(actor, row.id, binds=True)

    @operation(
        "Stop binding everyone",
        "It then applies only where it is named. An agent that no constitution binds is refused.",
        applies=lambda row: row.binds_organisation,
    )
    def unbind(self, actor: Actor, row: Constitution) -> None:
        publishing.bind_organisation(actor, row.id, binds=False)

    @operation("Discard the draft", "Published versions stay.", applies=lambda row: bool(row.draft))
    def discard_draft(self, actor: Actor, row: Constitution) -> None:
        publishing.discard_draft(actor, row.id)
