"""One person's live state, and whose word outranks whose."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from apps.context.protocol.decay import Decay
from apps.context.protocol.dimensions import (
    EMERGENCIES,
    PERSONAL,
    SAFETY_VALUES,
    Context,
    Level,
    situation_of,
)
from apps.context.protocol.machine import Machine
from apps.context.protocol.transitions import Transition
from apps.core.errors import Invalid

Source = Literal[
    "declared", "inferred", "inferred_local", "measured", "elicitation", "preset", "decayed"
]
INFERRED = ("inferred", "inferred_local")
CLOCK_SKEW = timedelta(seconds=300)

HEARSAY, OBSERVED, DECLARED = range(3)


def refuse_future(moment: datetime, now: datetime, *path: str) -> None:
    if moment > now + CLOCK_SKEW:
        raise Invalid(
            f"{path[-1]} is more than {CLOCK_SKEW.seconds} seconds in the future.",
            "Check the sender's clock, or leave the time out.",
            path=path,
        )


@dataclass(frozen=True)
class Origin:
    declared_at: datetime
    source: Source = "declared"
    confidence: float = 1
    reported_by: str | None = None  # The agent through which it came.

    @property
    def is_inferred(self) -> bool:
        return self.source in INFERRED

    @property
    def rank(self) -> int:
        if self.reported_by:
            return HEARSAY
        return OBSERVED if self.is_inferred or self.source == "measured" else DECLARED


@dataclass(frozen=True)
class Signal:
    value: str
    intensity: int
    origin: Origin
    decay: Decay
    extended: str = ""

    def elapsed(self, now: datetime) -> float:
        return (now - self.origin.declared_at).total_seconds()

    def level(self, now: datetime) -> Level:
        return Level(self.value, self.decay.intensity(self.intensity, self.elapsed(now)))

    def has_expired(self, now: datetime) -> bool:
        return self.decay.has_expired(self.intensity, self.elapsed(now))

    @property
    def expires_at(self) -> datetime | None:
        seconds = self.decay.lifetime(self.intensity)
        return None if seconds is None else self.origin.declared_at + timedelta(seconds=seconds)

    def restarted(self, now: datetime) -> "Signal":
        return replace(self, origin=replace(self.origin, declared_at=now))


@dataclass(frozen=True)
class Circumstance:
    dimension: str
    value: str
    origin: Origin
    expires_at: datetime | None  # An emergency has none.

    @property
    def pair(self) -> tuple[str, str]:
        return self.dimension, self.value


@dataclass
class Update:
    """`None` or an empty list removes a dimension. `rank` is that of whoever removes."""

    signals: dict[str, Signal | None] = field(default_factory=dict)
    situation: dict[str, list[Circumstance]] = field(default_factory=dict)
    rank: int = DECLARED
    pins: dict[str, bool] = field(default_factory=dict)
    engaged: bool = False
    streams: bool = False


@dataclass
class State:
    settled_at: datetime
    machine: Machine
    signals: dict[str, Signal] = field(default_factory=dict)
    situation: list[Circumstance] = field(default_factory=list)
    dismissed: dict[str, datetime] = field(default_factory=dict)  # Not to be inferred until then.
    transition: Transition | None = None
    # What agents reported, also where it was outranked. Were it dropped from what they are told,
    # its absence would show them where the person has spoken.
    reports: dict[str, dict[str, Signal]] = field(default_factory=dict)  # By agent.
    reported_situation: list[Circumstance] = field(default_factory=list)

    @classmethod
    def empty(cls, now: datetime) -> "State":
        return cls(now, Machine(now))

    @property
    def is_empty(self) -> bool:
        live = self.signals or self.situation or self.dismissed or self.machine.signs
        return not (live or self.report_count)

    @property
    def report_count(self) -> int:
        return len(self.reported_situation) + sum(map(len, self.reports.values()))

    def reported_by(self, agent_id: str | None) -> Context:
        signals = self.reports.get(agent_id or "", {})
        situation = (it for it in self.reported_situation if it.origin.reported_by == agent_id)
        return Context(
            situation_of(it.pair for it in situation),
            {name: signal.level(self.settled_at) for name, signal in signals.items()},
        )

    def context(self, *, hearsay: bool = True) -> Context:
        """As of `settled_at`."""
        return Context(
            situation_of(it.pair for it in self.situation if hearsay or not it.origin.reported_by),
            {
                name: signal.level(self.settled_at)
                for name in PERSONAL
                if (signal := self.signals.get(name)) and (hearsay or not signal.origin.reported_by)
            },
        )

    def as_of(self, now: datetime) -> "State":
        """A copy to read signals and situation from. Its machine has not moved."""
        later = replace(self)
        later._expire(max(now, self.settled_at))
        return later

    def _expire(self, now: datetime) -> None:
        self.settled_at = now
        self.signals = _live(self.signals, now)
        self.reports = {by: live for by, it in self.reports.items() if (live := _live(it, now))}
        self.situation, self.reported_situation = (
            [it for it in held if (it.expires_at or now) >= now]
            for held in (self.situation, self.reported_situation)
        )
        self.dismissed = {name: until for name, until in self.dismissed.items() if until > now}

    def settle(self, now: datetime) -> None:
        """Lets time pass: whatever has expired is gone."""
        self._expire(now)
        # Until constitutions can conflict, every context composes at once.
        self.machine.tick(now, lambda _: True)
        context = self.context()
        if self.machine.queued is None or self.machine.signs:  # Else it has yet to see what went.
            self.machine.forget_all_but(context)
        if not context and not self.machine.signs:
            self.machine = Machine(now)

    def apply(self, update: Update) -> None:
        now = self.settled_at
        for name, signal in self.signals.items():
            is_held = signal.decay.pinned or name in update.pins
            if update.engaged and PERSONAL[name].resets_on_engagement and not is_held:
                self.signals[name] = signal.restarted(now)
        for name, new in update.signals.items():
            self._set_signal(name, new, new.origin.rank if new else update.rank)
        for name, values in update.situation.items():
            self._set_situation(name, values, values[0].origin.rank if values else update.rank)
        self._keep_reports(update)
        for name, pinned in update.pins.items():
            self._pin(name, pinned)
        self.machine.signal(self.context(), now, streams=update.streams)
        self.settle(now)

    def dismiss(self, name: str) -> None:
        """Removes a signal. If it was not the person's own word, it stays away for a half-life."""
        signal = self.signals.pop(name, None)
        if signal and signal.origin.rank < DECLARED:
            self.dismissed[name] = self.settled_at + timedelta(seconds=PERSONAL[name].half_life)

    def outranked(self, name: str) -> dict[str, Signal]:
        """By agent: reports that are not the live signal, yet shape that agent's brief."""
        found = {by: it[name] for by, it in self.reports.items() if name in it}
        return {by: it for by, it in found.items() if it != self.signals.get(name)}

    def drop_outranked(self, name: str) -> None:
        for by in self.outranked(name):
            del self.reports[by][name]

    def clear_emergency(self) -> None:
        self.situation = [it for it in self.situation if it.pair not in EMERGENCIES]
        if self.machine.mode == "emergency":
            self.machine.clear_emergency(self.context(), self.settled_at)
        self.settle(self.settled_at)

    def _keep_reports(self, update: Update) -> None:
        for name, new in update.signals.items():
            if new and new.origin.reported_by:
                self.reports.setdefault(new.origin.reported_by, {})[name] = new
            elif new is None:
                for signals in self.reports.values():
                    signals.pop(name, None)
        kept = [it for it in self.reported_situation if it.dimension not in update.situation]
        added = (it for values in update.situation.values() for it in values)
        # An emergency is never outranked, and the machine holds it until it is cleared.
        self.reported_situation = kept + [
            it for it in added if it.origin.reported_by and it.pair not in EMERGENCIES
        ]

    def _set_signal(self, name: str, new: Signal | None, rank: int) -> None:
        old = self.signals.get(name)
        held = DECLARED if name in self.dismissed else HEARSAY
        if old:
            held = DECLARED if old.decay.pinned and rank == HEARSAY else old.origin.rank
        if rank < held:
            return
        if new:
            self.signals[name] = new
        else:
            self.signals.pop(name, None)

    def _set_situation(self, name: str, new: list[Circumstance], rank: int) -> None:
        old = [it for it in self.situation if it.dimension == name]
        kept = [it for it in old if it.origin.rank > rank]
        if kept:  # A lesser source may still warn of danger, or of a child.
            new = [it for it in new if it.pair in SAFETY_VALUES]
        if rank < DECLARED:
            kept += [it for it in old if it.pair in EMERGENCIES and it not in kept]
        added = [it for it in new if it.value not in {held.value for held in kept}]
        self.situation = [*(it for it in self.situation if it not in old), *kept, *added]

    def _pin(self, name: str, pinned: bool) -> None:
        """A pin holds the present intensity. Without it, decay starts again from now."""
        signal = self.signals.get(name)
        if signal is None:
            raise Invalid(f"There is no live {name} to pin or unpin.", path=["pinned", name])
        if signal.decay.pinned != pinned:
            self.signals[name] = replace(
                signal.restarted(self.settled_at),
                intensity=signal.level(self.settled_at).intensity,
                decay=replace(signal.decay, pinned=pinned),
            )


def _live(signals: dict[str, Signal], now: datetime) -> dict[str, Signal]:
    return {name: it for name, it in signals.items() if not it.has_expired(now)}
