"""The stakeholder's side. Each page reads as the login's seat, with none of its other rights."""

from collections.abc import Callable
from datetime import date
from typing import Any

from django.contrib import messages as toasts
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone

from apps.accounts.pages import PersonRequest, member_page
from apps.consent import selectors
from apps.consent.models import Seat
from apps.consent.protocol import fields
from apps.consent.services import proposals, requests
from apps.context.protocol.flags import BY_CONSENT
from apps.core import http, markdown
from apps.core.errors import NotFound
from apps.core.paging import PageQuery
from apps.core.payloads import validate
from apps.portal import payloads, people, reports, shares
from apps.portal.pages import presenting
from apps.portal.people import Reader
from apps.tenants.models import Role

PEOPLE_PER_PAGE = 25
MESSAGES_PER_PAGE = 20
LONGEST_MARKDOWN = 4000
ASKABLE = (
    *(fields.PROGRESS, "struggle_areas", "current_focus", "skills_acquired", "best_times"),
    *("avoid_times", "workload_level", *fields.PREFERENCES, BY_CONSENT, fields.ACTIVITY),
    *("protection_level", "state.energy_level", "state.emotional_tone", "state.cognitive_state"),
)

View = Callable[..., HttpResponseBase]


def seats_of(request: PersonRequest) -> QuerySet[Seat]:
    seats = Seat.objects.filter(member=request.member, party__removed_at=None)
    return seats.select_related("party").order_by("created_at")


def portal_page(*methods: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        def seated(request: PersonRequest, /, seat_id: str, **ids: str) -> HttpResponseBase:
            seat = seats_of(request).filter(pk=seat_id).first()
            if seat is None:
                raise NotFound("portal")
            return view(request, seat, **ids)

        return member_page(*methods, roles=Role.values)(seated)

    return decorate


def _render(request: PersonRequest, seat: Seat, template: str, **context: Any) -> HttpResponse:
    frame = {"seat": seat, "seats": seats_of(request), "base": f"/portal/{seat.id}"}
    return render(request, f"portal/{template}.html", frame | context)


@member_page("GET", roles=Role.values)
def entrance(request: PersonRequest) -> HttpResponse:
    if seat := seats_of(request).first():
        return redirect("portal-people", seat.id)
    if request.member.role == Role.STAKEHOLDER:
        return render(request, "accounts/no_workspace.html", status=403)
    return redirect("sharing")


@portal_page("GET")
def everyone(request: PersonRequest, seat: Seat) -> HttpResponse:
    query = PageQuery(cursor=request.GET.get("cursor", ""), limit=PEOPLE_PER_PAGE)
    found, next_cursor = people.connected(Reader.of_seat(seat), query)
    return _render(request, seat, "people", people=found, next_cursor=next_cursor)


@portal_page("GET")
def person(request: PersonRequest, seat: Seat, person_id: str) -> HttpResponse:
    reader = Reader.of_seat(seat)
    found = people.read(reader, reader.consents.filter(person_id=person_id).order_by("-created_at"))
    if not found:
        raise selectors.not_connected()
    return _render(
        request,
        seat,
        "person",
        person_id=person_id,
        name=found[0].public.get("display_name"),
        views=[(it.answer(), presenting.sections(it)) for it in found],
        shares=shares.readable(reader, person_id).order_by("-created_at"),
        today=timezone.localdate(),
    )


@portal_page("POST")
def propose_progress(request: PersonRequest, seat: Seat, person_id: str) -> HttpResponse:
    reader, form = Reader.of_seat(seat), request.POST
    consent = selectors.require_readable(seat.party_id, seat.id, person_id, form.get("purpose", ""))
    body = payloads.NewProgress.read({"text": form.get("text", ""), "date": form.get("date", "")})
    day = date.fromisoformat(str(body.date)[:10])
    proposals.propose_progress(reader.actor, consent, day, body.text)
    toasts.success(request, "Proposed. It joins their progress if they accept it.")
    return redirect("portal-person", seat.id, person_id)


@portal_page("GET", "POST")
def ask(request: PersonRequest, seat: Seat, person_id: str | None = None) -> HttpResponse:
    """Of one person for more, or of someone new by a link."""
    held = selectors.require_readable(seat.party_id, seat.id, person_id) if person_id else None
    if request.method == "POST":
        return _send_request(request, seat, person_id)
    required, optional = selectors.manifest_fields(seat.party)
    names = [it for it in fields.distinct(required, optional, ASKABLE) if not fields.is_private(it)]
    wanted = (
        {} if held else dict.fromkeys(optional, "optional") | dict.fromkeys(required, "required")
    )
    rows = [(it, fields.label(it), wanted.get(it, "")) for it in names]
    return _render(request, seat, "ask", held=held, rows=rows)


def _send_request(request: PersonRequest, seat: Seat, person_id: str | None) -> HttpResponse:
    form = request.POST

    def marked(level: str) -> list[str]:
        keys = (key for key in form if key.startswith("field-") and form[key] == level)
        return [key.removeprefix("field-") for key in keys]

    days = form.get("days", "")
    others = [it.strip() for it in form.get("others", "").split(",") if it.strip()]
    body = payloads.NewRequest.read(
        {
            "purpose": form.get("purpose", ""),
            "required_fields": marked("required"),
            "optional_fields": [*marked("optional"), *others],
            "days": int(days) if days.isdecimal() and len(days) < 9 else days or None,
            "email": form.get("email", "").strip() or None,
        }
    )
    asked = requests.ask(
        Reader.of_seat(seat).actor,
        seat.id,
        purpose=body.purpose,
        required=body.required_fields,
        optional=body.optional_fields,
        days=body.days,
        person_id=person_id,
        email=body.email,
        base_url=http.base_url(request),
    )
    if person_id:
        toasts.success(request, "Asked. It waits in their inbox.")
        return redirect("portal-person", seat.id, person_id)
    return _render(request, seat, "link", asked=asked.request, url=asked.url, mailed=asked.mailed)


@portal_page("GET")
def shared(request: PersonRequest, seat: Seat, person_id: str, share_id: str) -> HttpResponse:
    after = validate(payloads.ReadingQuery, request.GET.dict()).after
    reader = Reader.of_seat(seat)
    opened = shares.read(reader, person_id, share_id, after=after, limit=MESSAGES_PER_PAGE)
    for message in opened.messages:  # Rendering is most of the page's time.
        if len(message["content"]) <= LONGEST_MARKDOWN:
            message["html"] = markdown.render(message["content"])
    context: dict[str, Any] = {"person_id": person_id, "opened": opened}
    if compaction := opened.compaction:
        if compaction["automatic"]:  # A point a line, and quotations are no Markdown.
            context["points"] = compaction["summary"].splitlines()
        else:
            context["summary"] = markdown.render(compaction["summary"])
        context["lists"] = [
            (fields.label(name), list(map(fields.as_text, it if isinstance(it, list) else [it])))
            for name in shares.COMPACTION_LISTS
            if (it := compaction[name])
        ]
    return _render(request, seat, "shared", **context)


@portal_page("GET")
def totals(request: PersonRequest, seat: Seat) -> HttpResponse:
    found = reports.totals(Reader.of_seat(seat), "")
    weeks = [
        (date.fromisoformat(cells[0]["week"]), cells) for cells in zip(*found.values(), strict=True)
    ]
    return _render(request, seat, "totals", weeks=weeks[::-1])


@portal_page("GET")
def spreadsheet(request: PersonRequest, seat: Seat) -> HttpResponseBase:
    return reports.spreadsheet(Reader.of_seat(seat), "")
