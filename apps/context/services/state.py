from dataclasses import replace

from apps.context.payloads.state import Declaration, Report, SettingsChange, StateChange
from apps.context.protocol import wire
from apps.context.protocol.dimensions import BODY, PERSONAL, SITUATIONAL
from apps.context.protocol.presets import EVERYDAY
from apps.context.protocol.state import DECLARED, Signal, State, Update
from apps.context.selectors import PersonContext, context_of
from apps.context.services.changes import changing
from apps.core.errors import Forbidden, Invalid
from apps.tenants.actors import Actor

CHANGED = "context.state.changed"


def declare(actor: Actor, body: Declaration) -> PersonContext:
    """Replaces the state, but for what outranks everything in the request."""
    with changing(actor, CHANGED, declares=True) as person:
        update = body.update(person.now)
        update.signals = dict.fromkeys(PERSONAL) | update.signals
        update.situation = {name: [] for name in SITUATIONAL} | update.situation
        person.state.reports.clear()  # All, or what stayed would show which dimensions were named.
        _apply(person, update)
    return person


def change(actor: Actor, body: StateChange) -> PersonContext:
    with changing(actor, CHANGED, declares=True) as person:
        if body.preset is not None:
            named = {"wire": _preset(person, body.preset), "source": "preset"}
            body = body.model_copy(update=named)
        update = body.update(person.now)
        update.pins, update.engaged = dict(body.pinned), body.engaged
        for name, signal in update.signals.items():
            if signal is None and update.rank == DECLARED:
                person.state.dismiss(name)
        _apply(person, update)
    return person


def report(actor: Actor, body: Report) -> None:
    """An agent's hearsay. Whether it took effect is not the agent's to know."""
    with changing(actor, "context.state.reported", str(actor.party_id)) as person:
        update = body.update(person.now, reported_by=actor.party_id)
        update.engaged = body.engaged
        _apply(person, update)


def clear(actor: Actor) -> PersonContext:
    with changing(actor, CHANGED, declares=True) as person:
        person.state = State.empty(person.now)
    return person


def dismiss_reports(actor: Actor, name: str) -> None:
    with changing(actor, CHANGED, declares=True) as person:
        person.state.drop_outranked(name)


def clear_emergency(actor: Actor) -> PersonContext:
    with changing(actor, CHANGED, declares=True) as person:
        person.state.clear_emergency()
    return person


def configure(actor: Actor, body: SettingsChange) -> PersonContext:
    with changing(actor, "context.settings.changed") as person:
        changes = body.model_dump(exclude_unset=True)
        if body.chosen_profile_id:
            person.profile_row(body.chosen_profile_id)
        if "presets" in changes:
            changes["presets"] = body.merged_presets(person.settings.presets)
        person.settings = replace(person.settings, **changes)
        if not person.settings.keep_history:
            person.history_rows().delete()
        if _lacks_opt_in(person, person.state.signals.get(BODY)):
            person.state.apply(Update({BODY: None}))
        if not person.settings.infer_body_signals:
            person.state.drop_outranked(BODY)
    return person


def save_preset(actor: Actor, name: str) -> None:
    text = wire.encode(context_of(actor.person_id).state.context(hearsay=False))
    configure(actor, SettingsChange.read({"presets": {name: text}}))


def _apply(person: PersonContext, update: Update) -> None:
    if _lacks_opt_in(person, update.signals.get(BODY)):
        raise Forbidden(
            "The person has not allowed body signals to be inferred, or reported by an agent.",
            "Leave body_signals out. The person can allow it with `infer_body_signals`.",
        )
    person.state.apply(update)


def _lacks_opt_in(person: PersonContext, body: Signal | None) -> bool:
    """An agent's label cannot be checked, so whatever it reports counts as inferred here."""
    guessed = body is not None and bool(body.origin.is_inferred or body.origin.reported_by)
    return guessed and not person.settings.infer_body_signals


def _preset(person: PersonContext, name: str) -> str:
    presets = {key: it.wire for key, it in EVERYDAY.items()} | person.settings.presets
    if name not in presets:
        own = ", or one of your own" if person.settings.presets else ""
        raise Invalid(f"preset takes these values: {', '.join(EVERYDAY)}{own}.", path=["preset"])
    return presets[name]
