from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from apps.accounts.pages import PersonRequest, person_page
from apps.activity import downloads, filters, timeline
from apps.audit import log as logs
from apps.audit import reading
from apps.audit.protocol import exports, verifying
from apps.audit.readers import Reader
from apps.audit.registry import Kind
from apps.core.errors import Conflict
from apps.core.paging import page


def _reader(request: PersonRequest) -> Reader:
    """An admin too gets only their own events here."""
    return Reader(request.member.id)


@person_page("GET")
def activity(request: PersonRequest) -> HttpResponse:
    query = filters.from_form(request)
    events, older = page(query.narrow(_reader(request).events()), query)
    context = {
        "lines": timeline.lines(events, request.member.id),
        "older": older,
        "query": query,
        "kinds": list(Kind),
        "parties": timeline.parties_of(request.member.id).only("name"),
        "log": logs.head(),
    }
    return render(request, "activity/timeline.html", context)


@person_page("GET")
def event(request: PersonRequest, event_id: str) -> HttpResponse:
    found, log = reading.access_event(_reader(request), event_id), logs.head()
    context = {"line": timeline.lines([found], request.member.id)[0], "event": found}
    outcome: dict[str, Any]
    try:
        proof = reading.proof_of(found, _reader(request))
        checkpoint, _ = verifying.verify_proof(exports.line(proof).decode(), log.signer().key)
    except Conflict:
        outcome = {}
    except verifying.Fault as fault:
        outcome = {"fault": str(fault)}
    else:
        outcome = {"proof": proof, "size": checkpoint.size}
    return render(request, "activity/event.html", context | outcome)


@person_page("GET")
def proof(request: PersonRequest, event_id: str) -> HttpResponseBase:
    return downloads.proof(_reader(request), event_id)


@person_page("GET")
def checkpoint(request: PersonRequest) -> HttpResponseBase:
    return downloads.checkpoint()


@person_page("GET")
def key(request: PersonRequest) -> HttpResponseBase:
    return downloads.key()


@person_page("GET")
def export(request: PersonRequest) -> HttpResponseBase:
    return downloads.export(_reader(request))
