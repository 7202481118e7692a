from django.contrib import messages as toasts
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, back, person_page
from apps.constitutions.protocol.restraints import SUSPENSIONS
from apps.core.paging import PageQuery, page
from apps.core.payloads import validate
from apps.messaging import directory, selectors
from apps.messaging.api.answers import NewPeer
from apps.messaging.services import handoffs, peers, restraining

PAGE_SIZE = 30


def _standings(request: PersonRequest) -> list[selectors.Standing]:
    person_id = request.actor.person_id
    return selectors.standings(person_id, list(directory.agents_of(person_id).order_by("name")))


@person_page("GET")
def messages(request: PersonRequest) -> HttpResponse:
    person_id = request.actor.person_id
    query = PageQuery(cursor=request.GET.get("cursor", ""), limit=PAGE_SIZE)
    found, cursor = page(selectors.letters_of(person_id), query)
    stopped = [
        (it, SUSPENSIONS[it.restraint.suspension])
        for it in _standings(request)
        if it.restraint.suspension
    ]
    context = {"rows": selectors.in_words(person_id, found), "cursor": cursor, "stopped": stopped}
    return render(request, "messaging/messages.html", context)


@person_page("GET")
def agents(request: PersonRequest) -> HttpResponse:
    context = {"standings": _standings(request), "causes": SUSPENSIONS.items()}
    return render(request, "messaging/agents.html", context)


@person_page("GET")
def sessions(request: PersonRequest) -> HttpResponse:
    found = handoffs.of_person(request.actor.person_id).order_by("-created_at")
    shown = Paginator(found, 10).get_page(request.GET.get("page"))
    rows = [(it, handoffs.note_of(it), handoffs.can_be_read(it)) for it in shown]
    return render(request, "messaging/handoffs.html", {"page": shown, "rows": rows})


@person_page("POST")
def allow_peer(request: PersonRequest, party_id: str) -> HttpResponse:
    address = request.POST.get("address", "").replace("\x00", "")
    given = validate(NewPeer, {"address": address, "is_parent": "is_parent" in request.POST})
    peers.allow(request.actor, party_id, given.address, is_parent=given.is_parent)
    toasts.success(request, "The peer was saved.")
    return redirect("messaging-agents")


@person_page("POST")
def remove_peer(request: PersonRequest, peer_id: str) -> HttpResponse:
    peers.remove(request.actor, peer_id)
    toasts.success(request, "The peer was removed.")
    return redirect("messaging-agents")


@person_page("POST")
def suspend(request: PersonRequest, party_id: str) -> HttpResponse:
    restraining.suspend_own(request.actor, party_id)
    toasts.success(request, "The agent can neither act nor spend until you resume it.")
    return back(request)


@person_page("POST")
def resume(request: PersonRequest, party_id: str) -> HttpResponse:
    restraining.resume_own(request.actor, party_id)
    toasts.success(request, "The agent was resumed.")
    return back(request)


@person_page("POST")
def lift(request: PersonRequest, party_id: str) -> HttpResponse:
    restraining.lift(request.actor, party_id)
    toasts.success(request, "The constraints were lifted.")
    return redirect("messaging-agents")


@person_page("POST")
def allow_handoff(request: PersonRequest, handoff_id: str) -> HttpResponse:
    handoffs.allow(request.actor, handoff_id)
    toasts.success(request, "The agent may now read the session.")
    return redirect("messaging-handoffs")


@person_page("POST")
def take_back(request: PersonRequest, handoff_id: str) -> HttpResponse:
    handoffs.take_back(request.actor, handoff_id)
    toasts.success(request, "The session was taken back.")
    return redirect("messaging-handoffs")
