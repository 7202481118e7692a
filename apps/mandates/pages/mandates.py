from collections.abc import Callable
from typing import Any

from django.contrib import messages as toasts
from django.db.models import F
from django.db.transaction import atomic, set_rollback
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, is_htmx, person_page
from apps.core.errors import Conflict, Invalid, NotFound, Refusal
from apps.core.paging import PageQuery, page
from apps.mandates import access, selectors, trees
from apps.mandates.models import Mandate, Policy, Transaction
from apps.mandates.pages import display
from apps.mandates.pages.form import MandateForm
from apps.mandates.protocol import money
from apps.mandates.protocol.terms import Terms
from apps.mandates.services import granting
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Party

MAX_SHOWN = 200


def _transactions(request: PersonRequest, rows: Any) -> dict[str, Any]:
    found, older = page(rows, PageQuery(cursor=request.GET.get("cursor", ""), limit=20))
    return {"rows": display.rows(found), "older": older}


def _newest(mandates: Any) -> list[Mandate]:
    standing_first = F("revoked_at").desc(nulls_first=True)
    return list(mandates.select_related("agent").order_by(standing_first, "-pk")[:MAX_SHOWN])


@person_page("GET")
def index(request: PersonRequest) -> HttpResponse:
    forest = display.forest(_newest(access.own_mandates(request.actor)))
    spends = _transactions(request, access.own_transactions(request.actor))
    return render(request, "mandates/index.html", {"forest": forest, **spends})


@person_page("GET")
def detail(request: PersonRequest, mandate_id: str) -> HttpResponse:
    actor = request.actor
    mandate = access.access_mandate(actor, mandate_id)
    position, below = selectors.positions([mandate])[mandate.id], trees.subtree(mandate)
    family = _newest(below | Mandate.objects.filter(pk__in=mandate.path.split()))
    family = [it for it in family if actor.is_admin or it.person_id == actor.member_id]
    notices = mandate.notices.order_by("-created_at")
    if actor.member_id != mandate.person_id:
        notices = notices.filter(is_agents=False)
    versions = list(mandate.versions.defer("terms", "document").order_by("-number")[:MAX_SHOWN])
    who, terms, holder = (
        display.names(it.by for it in versions),
        position.link.terms,
        display.holder_of(mandate),
    )
    remaining = position.remaining
    context = {
        "mandate": mandate,
        "title": terms.name or holder,
        "status": position.status,
        "sentence": display.sentence(terms, None if mandate.is_budget else holder),
        "bars": display.bars(position),
        "remaining": None if remaining is None else money.words(remaining, mandate.currency),
        "chart": display.chart(mandate),
        "forest": display.forest(family) if len(family) > 1 else [],
        "notices": notices[:10],
        "versions": [(it, who[it.by]) for it in versions],
        "may_amend": access.is_principal(actor, mandate),
        **_transactions(request, Transaction.objects.filter(mandate__in=below)),
    }
    return render(request, "mandates/mandate.html", context)


@person_page("GET", "POST")
def new(request: PersonRequest) -> HttpResponse:
    actor, for_organisation = request.actor, request.GET.get("for") == "organisation"
    agents = Party.objects.filter(kind=AGENT, removed_at=None).order_by("name")
    sources = {it.mandate.id: it.title for it in _open_budgets(actor, for_organisation)}
    is_free = not Policy.objects.filter(requires_descent=True).exists()
    if for_organisation:
        actor.require_admin()
        people = display.names(str(it.person_id) for it in agents)
        holders = {"": "Nobody: a budget that members grant from"}
        holders |= {it.id: f"{it.name}, of {people[str(it.person_id)]}" for it in agents}
        sources = {"": "The organisation", **sources}
    else:
        holders = {it.id: it.name for it in agents.filter(person_id=actor.person_id)}
        if is_free:
            sources = {"": "My own money", **sources}
    if request.POST.get("agent_id") and request.POST["agent_id"] not in holders:
        raise NotFound("agent")
    form = MandateForm.for_granting(request.POST or None, holders, sources or {"": ""})
    if not for_organisation:
        del form.fields["open_to"]

    def grant() -> Mandate:
        place = {it: form.cleaned_data.get(it) or None for it in ("agent_id", "parent_id")}
        return granting.grant(actor, form.terms(), for_organisation=for_organisation, **place)

    title = "Grant for the organisation" if for_organisation else "Grant a mandate"
    return _form_page(request, form, grant, title=title, verb="Grant", is_empty=not holders)


def _open_budgets(actor: Actor, for_organisation: bool) -> list[display.Node]:
    ids = selectors.budgets_for(actor, for_organisation=for_organisation)
    budgets = _newest(Mandate.objects.filter(pk__in=ids))
    nodes = [node for it in budgets for node in display.forest([it])]
    return [
        it._replace(title=f"{it.title} ({it.mandate.currency})")
        for it in nodes
        if it.status != "expired"
    ]


@person_page("GET", "POST")
def amend(request: PersonRequest, mandate_id: str) -> HttpResponse:
    mandate = access.access_mandate(request.actor, mandate_id)
    access.require_principal(request.actor, mandate)
    terms = _terms_of(mandate)
    form = MandateForm.for_amending(request.POST or None, terms)
    if not mandate.is_budget:
        del form.fields["open_to"]

    def change() -> Mandate:
        if request.POST.get("version") not in (None, str(mandate.version)):
            raise Conflict("The mandate was amended since you opened this page. Load it again.")
        return granting.amend(request.actor, mandate_id, form.changes(terms))

    context = {"title": "Amend the mandate", "verb": "Sign a new version", "mandate": mandate}
    return _form_page(request, form, change, **context)


def _terms_of(mandate: Mandate) -> Terms:
    return trees.chains_of([mandate])[mandate.id][-1].terms


def _form_page(
    request: PersonRequest, form: MandateForm, save: Callable[[], Mandate], **context: Any
) -> HttpResponse:
    """htmx asks for the read-back, which is the real change, undone."""
    if form.is_bound:
        try:
            if not form.is_valid():
                name, (problem, *_) = next(iter(form.errors.items()))
                raise Invalid(f"{form[name].label}: {problem}")
            with atomic():
                mandate = save()
                holder = mandate.agent.name if mandate.agent else None
                context["sentence"] = display.sentence(_terms_of(mandate), holder)
                set_rollback(is_htmx(request))
        except Refusal as refusal:
            context["problem"] = _in_its_words(form, refusal.message)
        if is_htmx(request):
            return render(request, "mandates/read_back.html", context)
        if "problem" not in context:
            toasts.success(request, "The mandate is signed.")
            return redirect("mandate", mandate.id)
    status = 400 if "problem" in context else 200
    return render(request, "mandates/form.html", {"form": form, **context}, status=status)


def _in_its_words(form: MandateForm, message: str) -> str:
    field, _, cause = message.partition(": ")
    alike = {
        "authorities": "actions",
        "escalation_policy": "backup",
        "spending_currency": "currency",
    }
    alike |= {"effective_from": "first_day", "effective_until": "last_day"}
    name = alike.get(field.partition(".")[0], field)
    return f"{form[name].label}: {cause}" if name in form.fields else message


@person_page("POST")
def revoke(request: PersonRequest, mandate_id: str) -> HttpResponse:
    granting.revoke(request.actor, mandate_id)
    toasts.success(request, "The mandate is revoked, with all that was delegated from it.")
    return redirect("mandate", mandate_id)
