"""The organisation's settings. They live here because retention reaches into other apps."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.utils import timezone

from apps.accounts import members
from apps.audit import erasing
from apps.audit.admin.operations import attempt
from apps.audit.admin.pages import Pages
from apps.audit.admin.site import actor_of, member_of, site
from apps.recording.models import Session, Topic
from apps.tenants.models import Organisation
from apps.transfers import idleness


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=100)
    trash_retention_days = forms.IntegerField(
        label="Days in the trash",
        min_value=1,
        max_value=members.MAX_RETENTION_DAYS,
        help_text="After this long, topics and sessions in the trash are deleted for good.",
    )
    idle_session_days = forms.IntegerField(
        label="Days until an idle session moves to the trash",
        required=False,
        min_value=1,
        max_value=members.MAX_RETENTION_DAYS,
        help_text="Leave it empty to keep idle sessions. Their owners can restore them from there.",
    )
    event_retention_days = forms.IntegerField(
        label="Days to keep audit events",
        required=False,
        min_value=members.MIN_EVENT_RETENTION_DAYS,
        max_value=members.MAX_RETENTION_DAYS,
        help_text="Leave it empty to keep them for ever. Of an older event only a commitment "
        "stays, so the log still verifies.",
    )
    requires_second_factor = forms.BooleanField(
        label="Require a second factor",
        required=False,
        help_text="Whoever has none, you included, must set one up before they go on.",
    )

    def clean(self) -> None:
        """A shorter retention deletes what belongs to others, so it is confirmed."""
        self._confirm_trash()
        self._confirm_idle()
        self._confirm_events()

    def _confirm_idle(self) -> None:
        days, before = (it.get("idle_session_days") for it in (self.cleaned_data, self.initial))
        if days is None or (before and days >= before):
            return
        if count := idleness.idle_for(days).count():
            sessions = f"{count:,} session{pluralize(count)}"
            effect = f"This moves {sessions} to people's trash now."
            self._ask(f"trash_after_{days}", f"Move {sessions} to the trash", effect)

    def _confirm_events(self) -> None:
        days, before = (it.get("event_retention_days") for it in (self.cleaned_data, self.initial))
        if days is None or (before and days >= before):
            return
        if count := erasing.erasable(erasing.past_retention(days)).count():
            events = f"{count:,} audit event{pluralize(count)}"
            self._ask(f"erase_after_{days}", f"Erase {events} for good", f"This erases {events}.")

    def _confirm_trash(self) -> None:
        days = self.cleaned_data.get("trash_retention_days")
        if days is None or days >= self.initial["trash_retention_days"]:
            return
        due = {"archived_at__lt": timezone.now() - timedelta(days)}
        count = Topic.objects.filter(**due).count() + Session.objects.filter(**due).count()
        if not count:
            return
        items = f"{count:,} item{pluralize(count)}"
        effect = f"This deletes {items} from people's trash now."
        self._ask(f"delete_after_{days}", f"Delete {items} for good", effect)

    def _ask(self, name: str, label: str, effect: str) -> None:
        """The number of days is in the name, so that a tick confirms no other number."""
        self.fields[name] = forms.BooleanField(label=label, required=False)
        if not self.data.get(name):
            self.add_error(None, f"{effect} Tick the box to confirm.")


@admin.register(Organisation, site=site)
class SettingsPages(Pages[Organisation]):
    place, icon = 1000, "settings"
    title = "Settings"
    about = "They hold for everyone in the organisation."
    event_details = ["fields"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Organisation]:
        return Organisation.objects.annotate(label=F("name"))

    def url_of(self, row: Organisation) -> str:
        return self.url

    def routes(self) -> list[tuple[str, Callable[..., Any], str]]:
        return [route for route in super().routes() if route[2] in ("changelist", "history")]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        organisation = member_of(request).organisation
        form = SettingsForm(
            request.POST if request.method == "POST" else None,
            initial={name: getattr(organisation, name) for name in members.SETTINGS},
        )

        def save(**fields: Any) -> list[None]:
            members.update_organisation(actor_of(request), **fields)
            return []

        if attempt(form, save) is None:
            return self.render(request, "settings", title=self.title, verb="Save", form=form)
        messages.success(request, "The settings were saved.")
        return redirect(self.url)
