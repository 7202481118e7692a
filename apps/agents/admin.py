from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from apps.accounts import parties
from apps.accounts.payloads import NewParty
from apps.agents import services
from apps.audit.admin.display import badge
from apps.audit.admin.filters import one_of, presence, related
from apps.audit.admin.operations import Secret, operation
from apps.audit.admin.overview import Figure
from apps.audit.admin.pages import Pages, link_to, with_name
from apps.audit.admin.site import actor_of, site
from apps.core.payloads import validate
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Member, Party
from apps.tokens.services import Lifetime

LIFETIMES: dict[Lifetime, str] = {
    "1h": "In an hour",
    "24h": "In a day",
    "7d": "In 7 days",
    "30d": "In 30 days",
    "never": "Never",
}


class StakeholderForm(forms.Form):
    name = forms.CharField(max_length=100)
    kind = forms.SlugField(
        max_length=50, help_text="platform, coach, manager, or a lower-case word of your own."
    )

    def clean_kind(self) -> str:
        kind: str = self.cleaned_data["kind"].lower()
        if kind == AGENT:
            raise forms.ValidationError("An agent acts for one person, who adds it themselves.")
        return kind


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, required=False, help_text="The party's, if left empty.")
    expires_in = forms.ChoiceField(label="Expires", choices=LIFETIMES, initial="30d")


@admin.register(Party, site=site)
class PartyPages(Pages[Party]):
    place, icon = 30, "bot"
    about = "Whoever receives context: people's own agents, and the organisation's stakeholders."
    list_display = ["name", "kind", "acts_for", "status", "created_at"]
    facts = ["removed_at", "id"]
    search_fields = ["name", "=kind", "=id"]
    list_filter = [
        presence(),
        one_of("kind", agent=Q(kind=AGENT), stakeholder=~Q(kind=AGENT)),
        related("person", Member, "person"),
    ]
    actions = ["mint_token", "remove"]
    add_form, add_verb = StakeholderForm, "Add a stakeholder"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Party]:
        rows = super().get_queryset(request).defer("manifest")
        return rows.prefetch_related(with_name("person"))

    def label(self, row: Party) -> str:
        return row.name

    def acts_for(self, party: Party) -> str | None:
        return link_to(party.person)

    def status(self, party: Party) -> str:
        return badge("removed" if party.removed_at else "active")

    def add(self, request: HttpRequest, **fields: Any) -> None:
        parties.create_party(actor_of(request), **validate(NewParty, fields).model_dump())

    @operation(
        "Make a token",
        "A stakeholder's token reads a person's context only after that person has accepted it.",
        applies=lambda party: party.kind != AGENT and party.removed_at is None,
        form=TokenForm,
        destructive=False,
    )
    def mint_token(self, actor: Actor, party: Party, name: str, expires_in: Lifetime) -> Secret:
        minted = services.mint_party_token(actor, party.id, name=name, expires_in=expires_in)
        advice = "The party sends it in the header Authorization, after the word Bearer."
        return Secret(f"Token for {party.name}", minted.secret, advice)

    @operation(
        "Remove",
        "Their tokens stop working at once. This cannot be undone.",
        applies=lambda party: party.removed_at is None,
    )
    def remove(self, actor: Actor, party: Party) -> None:
        parties.remove_any_party(actor, party.id)

    def overview(self, request: HttpRequest) -> Iterable[Figure]:
        present = Party.objects.filter(removed_at=None)
        note = f"{present.filter(kind=AGENT).count():,} acting for a person"
        yield Figure("Parties", present.count(), note, f"{self.url}?status=active")
