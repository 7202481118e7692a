import orjson
from django.contrib import messages as toasts
from django.db.models import Count, Sum
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, person_page
from apps.core import paging
from apps.core.payloads import validate
from apps.recording.access import access_session, own_sessions
from apps.transfers import history
from apps.transfers.exporting import downloads

SHOWN_CHARACTERS = 10_000


@person_page("GET")
def index(request: PersonRequest) -> HttpResponse:
    sessions = own_sessions(request.actor)
    totals = sessions.aggregate(sessions=Count("pk"), messages=Sum("message_count", default=0))
    facts = {"totals": totals, "has_history": history.imported(request.actor).exists()}
    return render(request, "exports/index.html", facts)


@person_page("GET")
def archive(request: PersonRequest) -> HttpResponseBase:
    query = validate(downloads.ArchiveQuery, request.GET.dict())
    return downloads.whole_archive(request.actor, query)


@person_page("GET")
def session_choices(request: PersonRequest, session_id: str) -> HttpResponse:
    session = access_session(request.actor, session_id)
    return render(request, "exports/session.html", {"session": session})


@person_page("GET")
def session(request: PersonRequest, session_id: str) -> HttpResponseBase:
    query = validate(downloads.SessionQuery, request.GET.dict())
    return downloads.one_session(request.actor, session_id, query)


@person_page("GET")
def imported_history(request: PersonRequest) -> HttpResponse:
    rows, kind = history.imported(request.actor), request.GET.get("kind", "")
    query = paging.PageQuery(cursor=request.GET.get("cursor", ""))
    found, cursor = paging.page(rows.filter(kind=kind) if kind in history.KINDS else rows, query)
    facts = {
        "records": [_shown(it) for it in history.opened(request.actor, found)],
        "kinds": {
            k: f"{it.label}s" for k, it in history.KINDS.items() if rows.filter(kind=k).exists()
        },
        "kind": kind,
        "next_cursor": cursor,
    }
    return render(request, "exports/history.html", facts)


def _shown(row: history.Record) -> history.Record:
    named = (row["record"].get(key) for key in ("name", "action", "purpose", "vendor"))
    text = orjson.dumps(row["record"], option=orjson.OPT_INDENT_2).decode()
    return row | {
        "label": history.KINDS[row["kind"]].label,
        "about": " · ".join(it[:200] for it in named if it and isinstance(it, str)),
        "text": text[:SHOWN_CHARACTERS],
    }


@person_page("POST")
def delete_history(request: PersonRequest) -> HttpResponse:
    history.forget(request.actor)
    toasts.success(request, "The imported history was deleted.")
    return redirect("export")
