"""How I am now. Each control posts a small form, and gets the whole board back."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

from django.http import HttpResponseBase
from django.shortcuts import redirect, render

from apps.accounts.pages import PersonRequest, is_htmx, person_page
from apps.context.pages import now
from apps.context.payloads.relational import NewNorm, RelationshipChange
from apps.context.payloads.state import Declaration, SettingsChange, StateChange
from apps.context.protocol.decay import Curve
from apps.context.protocol.relational import Standing
from apps.context.selectors import context_of
from apps.context.services import relationships, state

CHOICES = {"curves": get_args(Curve), "standings": get_args(Standing), "scale": range(1, 6)}


def _render(request: PersonRequest) -> HttpResponseBase:
    template = "context/board.html" if is_htmx(request) else "context/state.html"
    return render(request, template, now.shown(context_of(request.actor.person_id)) | CHOICES)


def control(act: Callable[..., object]) -> Callable[..., HttpResponseBase]:
    @person_page("POST")
    @wraps(act)
    def view(request: PersonRequest, /, **ids: str) -> HttpResponseBase:
        act(request, **ids)
        return _render(request) if is_htmx(request) else redirect("state")

    return view


def _change(request: PersonRequest, **body: Any) -> None:
    state.change(request.actor, StateChange.read({**body, "engaged": True}))


@person_page("GET")
def board(request: PersonRequest) -> HttpResponseBase:
    return _render(request)


@control
def preset(request: PersonRequest) -> None:
    form = request.POST
    if "forget" in form:
        state.configure(request.actor, SettingsChange.read({"presets": {form["forget"]: None}}))
    elif "name" in form:
        state.save_preset(request.actor, form["name"])
    else:
        _change(request, preset=form.get("preset", ""))


@control
def signal(request: PersonRequest) -> None:
    form = request.POST.dict()
    name, action = form.get("dimension", ""), form.get("do")
    if action == "clear":
        _change(request, personal={name: None})
    elif action == "dismiss_reports":
        state.dismiss_reports(request.actor, name)
    elif action in ("pin", "unpin"):
        _change(request, pinned={name: action == "pin"})
    else:
        intensity = form.get("intensity", "3")
        declared = {
            "value": form.get("value"),
            "intensity": int(intensity) if intensity in list("12345") else intensity,
            "extended": form.get("extended"),
            "pinned": "pinned" in form,
            "decay": {"curve": form.get("curve", "exponential")},
        }
        _change(request, personal={name: declared})


@control
def situation(request: PersonRequest) -> None:
    values = [value for value in request.POST.getlist("value") if value]
    _change(request, situational={request.POST.get("dimension", ""): values})


@control
def paste(request: PersonRequest) -> None:
    state.declare(request.actor, Declaration.read({"wire": request.POST.get("wire", "").strip()}))


@control
def clear(request: PersonRequest) -> None:
    (state.clear_emergency if "emergency" in request.POST else state.clear)(request.actor)


@control
def settings(request: PersonRequest) -> None:
    """A form names the one setting that it holds, so a stale page cannot erase the history."""
    form = request.POST
    name = form.get("setting", "")
    value = (form.get("value") or None) if name == "chosen_profile_id" else "value" in form
    state.configure(request.actor, SettingsChange.read({name: value}))


@control
def relationship(request: PersonRequest, party_id: str) -> None:
    form, actor = request.POST.dict(), request.actor
    if norm_id := form.get("accept") or form.get("remove"):
        relationships.answer_norm(actor, party_id, norm_id, accepted="accept" in form)
    elif "description" in form:
        relationships.add_norm(actor, party_id, NewNorm.read({"description": form["description"]}))
    else:
        standing = RelationshipChange.read({"standing": form.get("standing")})
        relationships.change(actor, party_id, standing)
