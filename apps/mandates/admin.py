"""The organisation's view of spending. Each row links to its full page in the workspace."""

from collections.abc import Callable, Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Case, CharField, F, Prefetch, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from apps.audit.admin.display import badge, link, tagged
from apps.audit.admin.filters import one_of, related
from apps.audit.admin.operations import attempt, operation
from apps.audit.admin.overview import Figure
from apps.audit.admin.pages import Pages, link_to, with_name
from apps.audit.admin.site import actor_of, site
from apps.mandates import access, selectors
from apps.mandates.api.payloads import Payment
from apps.mandates.models import Counterparty, Dispute, Mandate, Policy, Transaction
from apps.mandates.pages import display
from apps.mandates.pages.form import split
from apps.mandates.protocol.terms import STANDINGS
from apps.mandates.services import granting, holds, organisation
from apps.tenants.actors import Actor
from apps.tenants.models import Member


class PolicyForm(forms.Form):
    requires_descent = forms.BooleanField(
        label="Every mandate must come from one of the organisation's budgets",
        required=False,
        help_text="They then cap all spending. Any other mandate stops working at once.",
    )
    separates_approver = forms.BooleanField(
        label="The approver is never the grantor",
        required=False,
        help_text="Nor the person whom the agent acts for. If a chain names nobody else, "
        "the other admins are asked.",
    )


@admin.register(Mandate, site=site)
class MandatePages(Pages[Mandate]):
    place, icon = 80, "wallet"
    about = "Who may spend what. Spend counts against every mandate above, up to a budget."
    list_display = ["called", "acts_for", "source", "currency", "status", "created_at"]
    facts = ["version", "id"]
    list_filter = [
        one_of("kind", budget=access.BUDGET, delegated=~Q(parent=None), top=Q(parent=None)),
        one_of("state", standing=Q(revoked_at=None), revoked=~Q(revoked_at=None)),
        related("person", Member, "person"),
    ]
    search_fields = ["label"]
    actions = ["revoke"]
    event_details = ["version", "fields", "drift", "signal"]
    change_list_template, detail_template = "admin/mandates/list.html", "mandates/mandate"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Mandate]:
        nameless = Case(When(pseudonym="", then=Value("Budget")), default=F("pseudonym"))
        label = tagged(Coalesce("agent__name", nameless, output_field=CharField()))
        rows = Mandate.objects.select_related("agent").prefetch_related(with_name("person"))
        return rows.annotate(label=label)

    @admin.display(description="holder", ordering="label")
    def called(self, mandate: Mandate) -> str:
        return self.label(mandate)

    def acts_for(self, mandate: Mandate) -> str | None:
        return link_to(mandate.person)

    @admin.display(description="granted by")
    def source(self, mandate: Mandate) -> str:
        if mandate.is_organisations:
            return "The organisation"
        return "Its person" if mandate.granted_by == mandate.person_id else "Delegation"

    def status(self, mandate: Mandate) -> str:
        """The row's own page also judges its dates and its ancestors."""
        return badge("revoked" if mandate.revoked_at else "granted")

    def detail_context(self, row: Mandate) -> dict[str, Any]:
        position = selectors.positions([row])[row.id]
        holder = None if row.is_budget else display.holder_of(row)
        sentence = display.sentence(position.link.terms, holder)
        return {"sentence": sentence, "bars": display.bars(position), "state": position.status}

    @operation(
        "Revoke",
        "Nothing more is approved under it, or under any mandate below it. "
        "What is held may still be settled.",
        applies=lambda mandate: mandate.revoked_at is None,
    )
    def revoke(self, actor: Actor, mandate: Mandate) -> None:
        granting.revoke(actor, mandate.id)

    def routes(self) -> list[tuple[str, Callable[..., Any], str]]:
        return [("policy/", self.policy_page, "policy"), *super().routes()]

    def policy_page(self, request: HttpRequest) -> HttpResponse:
        now = Policy.objects.values(*PolicyForm.base_fields).first()
        form = PolicyForm(request.POST if request.method == "POST" else None, initial=now)

        def save(**fields: bool) -> list[None]:
            organisation.set_policy(actor_of(request), **fields)
            return []

        if attempt(form, save) is None:
            return self.render(request, "form", title="Spending policy", verb="Save", form=form)
        messages.success(request, "The policy was saved.")
        return redirect(self.url)


class SettlementForm(forms.Form):
    amount = forms.CharField(required=False, help_text="What was paid. By default all of the hold.")
    payment_reference = forms.CharField(required=False, max_length=200)


def _live(status: str) -> Callable[[], Q]:
    return lambda: Q(status=status, due_at__isnull=False, expires_at__gt=timezone.now())


@admin.register(Transaction, site=site)
class TransactionPages(Pages[Transaction]):
    place, icon = 81, "receipt"
    about = "Every request to spend, with its decision."
    list_display = ["called", "sum", "state", "agent", "created_at"]
    facts = ["action", "category", "payment_reference", "flags", "id"]
    list_filter = [
        one_of(
            "status",
            waiting=_live("escalated"),
            held=_live("held"),
            settled=Q(status="settled"),
            blocked=Q(status="blocked"),
            flagged=~Q(flags=""),
            disputed=Q(dispute__outcome=""),
        ),
        related("mandate", Mandate, "mandate"),
    ]
    search_fields = ["vendor", "payment_reference"]
    actions = ["settle", "release"]
    event_details = ["outcome"]
    detail_template = "mandates/transaction"
    ordering = ["-created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Transaction]:
        holders = Prefetch("mandate", Mandate.objects.select_related("agent"))
        return Transaction.objects.prefetch_related(holders).defer("trace")

    def label(self, row: Transaction) -> str:
        return f"{row.vendor} #{row.id[-4:]}"

    @admin.display(description="vendor")
    def called(self, transaction: Transaction) -> str:
        return self.label(transaction)

    @admin.display(description="amount")
    def sum(self, transaction: Transaction) -> str:
        return display.amount_of(transaction)

    @admin.display(description="status")
    def state(self, transaction: Transaction) -> str:
        return badge(transaction.status_at(timezone.now()))

    def agent(self, transaction: Transaction) -> str:
        url = site.pages_of(Mandate).url_of(transaction.mandate)
        return link(url, display.holder_of(transaction.mandate))

    def overview(self, request: HttpRequest) -> Iterator[Figure]:
        disputed = Dispute.objects.filter(outcome="").count()
        yield Figure("Open disputes", disputed, "over spending", f"{self.url}?status=disputed")

    @operation(
        "Settle",
        "For a payment that the agent cannot report any more. It counts against the budgets.",
        applies=lambda transaction: transaction.status in ("held", "expired"),
        form=SettlementForm,
        destructive=False,
    )
    def settle(self, actor: Actor, transaction: Transaction, **fields: str) -> None:
        payment = Payment.read({name: it for name, it in fields.items() if it})
        holds.settle(actor, transaction.id, **dict(payment))

    @operation(
        "Release",
        "The hold returns to the budgets. It cannot be settled afterwards.",
        applies=lambda transaction: transaction.status_at(timezone.now()) == "held",
    )
    def release(self, actor: Actor, transaction: Transaction) -> None:
        holds.release(actor, transaction.id)


class VendorForm(forms.Form):
    name = forms.CharField(
        max_length=200, help_text="As agents name it. One of the same name is replaced."
    )
    standing = forms.ChoiceField(
        choices={it: it.capitalize() for it in STANDINGS},
        initial="NEUTRAL",
        help_text="Mandates ask for neutral or better by default. Blocked stops every mandate.",
    )
    trust = forms.DecimalField(min_value=0, max_value=1, decimal_places=2, initial=0)
    has_passport = forms.BooleanField(label="We have verified who it is", required=False)
    attestations = forms.CharField(required=False, help_text="Separated by commas, such as SOC2.")
    categories = forms.CharField(
        required=False, help_text="Separated by commas. They count whatever the agent says."
    )


@admin.register(Counterparty, site=site)
class VendorPages(Pages[Counterparty]):
    place, icon = 82, "store"
    about = "Only admins say how far a vendor is trusted. One that is not here is neutral."
    list_display = ["called", "standing", "trust", "has_passport"]
    facts = ["attestations", "categories"]
    search_fields = ["name"]
    actions = ["remove"]
    event_details = ["standing"]
    add_form, add_verb = VendorForm, "Add or update a vendor"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Counterparty]:
        return Counterparty.objects.annotate(label=F("name"))

    @admin.display(description="vendor", ordering="label")
    def called(self, vendor: Counterparty) -> str:
        return self.label(vendor)

    def add(self, request: HttpRequest, **fields: Any) -> None:
        for name in ("attestations", "categories"):
            fields[name] = split(fields[name])
        organisation.save_vendor(actor_of(request), organisation.Vendor.read(fields))

    @operation("Remove", "It becomes neutral, with no trust.", applies=lambda _: True)
    def remove(self, actor: Actor, vendor: Counterparty) -> None:
        organisation.remove_vendor(actor, vendor.id)
