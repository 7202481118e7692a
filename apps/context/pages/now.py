"""What "How I am now" shows."""

import re
from datetime import datetime
from typing import Any

from apps.context.api import answers
from apps.context.pages import words
from apps.context.protocol import wire
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL
from apps.context.protocol.flags import BY_CONSENT
from apps.context.protocol.presets import EVERYDAY
from apps.context.protocol.protection import GUIDANCE, ORDER
from apps.context.protocol.relational import CODES, Relation
from apps.context.protocol.state import DECLARED, Signal
from apps.context.selectors import PersonContext
from apps.tenants.models import Party

TITLES = {
    "cognitive_state": "Mind",
    "emotional_tone": "Mood",
    "energy_level": "Energy",
    "perceived_urgency": "Urgency",
    "body_signals": "Body",
}
FIRST_DIMENSIONS = ("space", "company", "time")
# On the page, ticking one of these unticks the others: whoever comes home has left the office.
ONE_AT_A_TIME = {
    "space": ("home", "office", "school", "hospital", "transit"),
    "time": ("morning", "midday", "evening", "night"),
}
HISTORY_SHOWN = 20
AGENTS_SHOWN = 50
PLOT_WIDTH, PLOT_POINTS = 200, 60


def shown(person: PersonContext) -> dict[str, Any]:
    context, level, profile = person.state.context(), person.protection_level, person.active_profile
    agents = list(person.agents().order_by("-created_at")[:AGENTS_SHOWN])
    names = {agent.id: agent.name for agent in agents}
    situation = [_situational(person, name) for name in SITUATIONAL]
    first = [it for it in situation if it["name"] in FIRST_DIMENSIONS]
    rest = [it for it in situation if it not in first]
    shareable = person.shareable(profile.id) if profile else None
    history = person.history_rows().order_by("-created_at")[:HISTORY_SHOWN]
    presets = [(name, *it) for name, it in EVERYDAY.items()]
    presets += [(name, name, text) for name, text in person.settings.presets.items()]
    return {
        "person": person,
        "wire": [it for it in re.split(r"(?<=.[|‖])", wire.encode(context)) if it],
        "presets": [_preset(person, *it) for it in presets],
        "signals": [_personal(person, name, names) for name in PERSONAL],
        "situation": first,
        "more_situation": rest,
        "more_chosen": [words(value) for it in rest for value in it["chosen"]],
        "emergency": [words(value) for _, value in person.state.machine.signs],
        "level": level,
        "levels": [ORDER.index(level) >= n for n in range(len(ORDER))],
        "guidance": GUIDANCE[level],
        "profile": profile,
        "shareable": shareable,
        "public": list(map(words, shareable.public.values())) if shareable else [],
        "flags": sorted(map(words, profile.flags - {BY_CONSENT})) if profile else [],
        "relations": [_relation(*pair) for pair in person.relations(agents)],
        "history": [person.past(row) for row in history] if person.settings.keep_history else [],
    }


def _preset(person: PersonContext, name: str, statement: str, text: str) -> dict[str, Any]:
    wanted, live = wire.decode(text), person.state.context()
    tapped = {
        key: (it.value, it.intensity)
        for key, it in person.state.signals.items()
        if it.origin.source == "preset" and it.origin.rank == DECLARED
    }
    holds = wanted.pairs <= live.pairs and all(
        tapped.get(key) == (it.value, it.intensity) for key, it in wanted.personal.items()
    )
    symbols = [PERSONAL[it].symbol for it in wanted.personal] or [text[0]]
    is_own = name in person.settings.presets
    return {
        "name": name,
        "statement": statement,
        "symbol": symbols[0],
        "holds": holds,
        "own": is_own,
    }


def _personal(person: PersonContext, name: str, agents: dict[str, str]) -> dict[str, Any]:
    dimension, signal = PERSONAL[name], person.state.signals.get(name)
    row: dict[str, Any] = {
        "name": name,
        "title": TITLES[name],
        "symbol": dimension.symbol,
        "values": [(value, words(value)) for value in dimension.weights],
        "outranked": [
            {
                "agent": agents.get(by, "An agent"),
                "value": words(it.value),
                "intensity": it.level(person.now).intensity,
                "level": person.protection_for(by),
            }
            for by, it in person.state.outranked(name).items()
        ],
    }
    if signal:
        row["signal"] = answers.signal(name, signal, person.now)
        row["plot"] = _plot(signal, person.now)
        row["is_own"] = signal.origin.rank == DECLARED
        row["agent"] = agents.get(signal.origin.reported_by or "", "an agent")
    return row


def _plot(signal: Signal, now: datetime) -> dict[str, str]:
    """From the declaration to the expiry, with a mark at the present."""
    span = signal.decay.lifetime(signal.intensity) or signal.decay.half_life

    def height(seconds: float) -> str:
        return f"{54 - 10 * signal.decay.raw(signal.intensity, seconds):.1f}"

    line = " ".join(
        f"{PLOT_WIDTH * n / PLOT_POINTS:.1f},{height(span * n / PLOT_POINTS)}"
        for n in range(PLOT_POINTS + 1)
    )
    elapsed = min(max(signal.elapsed(now), 0), span)
    return {"line": line, "x": f"{PLOT_WIDTH * elapsed / span:.1f}", "y": height(elapsed)}


def _situational(person: PersonContext, name: str) -> dict[str, Any]:
    live = [it for it in person.state.situation if it.dimension == name]
    return {
        "name": name,
        "title": words(name),
        "values": [
            (value, emoji, words(value)) for value, emoji in SITUATIONAL[name].emoji.items()
        ],
        "exclusive": ONE_AT_A_TIME.get(name, ()),
        "chosen": [it.value for it in live],
        "not_own": [it for it in live if it.origin.rank < DECLARED],
        "outranked": [
            it.value
            for it in person.state.reported_situation
            if it.dimension == name and it.pair not in {held.pair for held in live}
        ],
        "expires_at": min((it.expires_at for it in live if it.expires_at), default=None),
    }


def _relation(agent: Party, relation: Relation) -> dict[str, Any]:
    readings = relation.report.dimensions if relation.report else {}
    return {
        "agent": agent,
        "relation": relation,
        "readings": [(words(name), readings[name]) for name in CODES if name in readings],
    }
