"""VCP's adaptation state machine. It decides when a context is steady enough to come into force.

Nothing runs between calls: `tick` plays the timers that fell due, each at its own time.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from apps.context.protocol.dimensions import (
    EMERGENCIES,
    PERSONAL,
    SAFETY_VALUES,
    SITUATIONAL,
    Context,
)
from apps.context.protocol.transitions import intensity_moved

Mode = Literal["idle", "active", "transitioning", "conflict", "degraded", "emergency"]

STABILITY = timedelta(seconds=3)
DWELL = timedelta(seconds=10)
SILENCE = timedelta(seconds=30)
TIMEOUTS: dict[Mode, timedelta] = {
    "transitioning": timedelta(seconds=5),
    "conflict": timedelta(seconds=30),
}
MOVES: dict[Mode, set[Mode]] = {
    "idle": {"active", "degraded", "emergency"},
    "active": {"transitioning", "degraded", "emergency"},
    "transitioning": {"active", "conflict", "degraded", "emergency"},
    "conflict": {"active", "degraded", "emergency"},
    "degraded": {"transitioning", "idle", "emergency"},
    "emergency": {"degraded", "transitioning", "idle", "active"},
}
_SCALES = {
    "time": ["morning", "midday", "evening", "night"],
    "proximity": list(SITUATIONAL["proximity"].emoji),
    "formality": list(SITUATIONAL["formality"].emoji),
}

# Whether the rules for a context compose: yes, no (a conflict), or not known yet.
Compose = Callable[[Context], bool | None]


class RefusedMove(Exception):
    pass


@dataclass
class Machine:
    since: datetime
    mode: Mode = "idle"
    context: Context = field(default_factory=Context)  # In force, or last known.
    target: Context = field(default_factory=Context)  # Being composed.
    queued: Context | None = None
    queued_at: datetime | None = None
    heard_at: datetime | None = None  # From a source that says it streams.
    signs: list[tuple[str, str]] = field(default_factory=list)  # Of the present emergency.

    def move(self, to: Mode, at: datetime) -> None:
        if to not in MOVES[self.mode]:
            raise RefusedMove(f"{self.mode} does not lead to {to}.")
        self.mode, self.since = to, at
        if to not in TIMEOUTS:
            self.target = Context()

    def signal(self, context: Context, at: datetime, *, streams: bool = False) -> None:
        if streams:
            self.heard_at = at
        if self.queued is None or self.queued.differences(context):
            self.queued, self.queued_at = context, at
        if signs := context.pairs & EMERGENCIES:
            self.signs = sorted({*self.signs, *signs})
            if self.mode != "emergency":
                self.move("emergency", at)

    def tick(self, now: datetime, compose: Compose) -> None:
        while self.mode != "emergency":
            if self.mode == "transitioning" and (fits := compose(self.target)) is not None:
                self.adopt(self.since) if fits else self.move("conflict", self.since)
            due = [timer for timer in self._timers() if timer[0] <= now]
            if not due:
                return
            at, action = min(due, key=lambda timer: timer[0])
            action(max(at, self.since))

    def adopt(self, at: datetime) -> None:
        """The rules are composed, or their conflict is resolved."""
        self.context = self.target
        self.move("active", at)

    def clear_emergency(self, context: Context, at: datetime) -> None:
        """`context` is what holds without the emergency."""
        self.signs, self.queued, self.queued_at = [], None, None
        if self.heard_at and at - self.heard_at > SILENCE:
            self._lose_signal(at)
        elif not context:
            self.context = context
            self.move("idle", at)
        elif context.differences(self.context):
            self.target = context
            self.move("transitioning", at)
        else:
            self.move("active", at)

    def forget_all_but(self, live: Context) -> None:
        """A dimension that has expired leaves no copy here."""
        self.context = _within(self.context, live)
        self.queued = None if self.queued is None else _within(self.queued, live)

    def _timers(self) -> list[tuple[datetime, Callable[[datetime], None]]]:
        timers: list[tuple[datetime, Callable[[datetime], None]]] = []
        if self.heard_at:
            timers.append((self.heard_at + SILENCE, self._lose_signal))
        if self.mode in TIMEOUTS:
            timers.append((self.since + TIMEOUTS[self.mode], lambda at: self.move("active", at)))
        elif self.mode == "degraded" and not self.context:
            timers.append((self.since, lambda at: self.move("idle", at)))
        elif self.queued is not None and self.queued_at:
            # Rules tighten at once when a child arrives, and loosen only after the dwell.
            at_once = (
                self.mode == "idle" or (self.queued.pairs - self.context.pairs) & SAFETY_VALUES
            )
            dwelt = self.since if at_once else self.since + DWELL
            timers.append((max(self.queued_at + STABILITY, dwelt), self._take_queued))
        return timers

    def _lose_signal(self, at: datetime) -> None:
        self.heard_at = None
        if self.mode != "degraded":
            self.move("degraded", at)

    def _take_queued(self, at: datetime) -> None:
        context = self.queued or Context()
        self.queued = self.queued_at = None
        if self.mode == "idle":
            self.target = context
            self.adopt(at)
        elif self.mode == "degraded" or _is_significant(self.context, context):
            self.target = context
            self.move("transitioning", at)
        else:
            self.forget_all_but(context)


def _within(context: Context, live: Context) -> Context:
    return Context(
        {name: it for name, it in context.situational.items() if name in live.situational},
        {name: it for name, it in context.personal.items() if name in live.personal},
    )


def _is_significant(old: Context, new: Context) -> bool:
    changed = old.differences(new)
    far = any(_steps(name, old, new) >= 2 for name in changed)
    return len(changed) >= 2 or far or bool((old.pairs ^ new.pairs) & SAFETY_VALUES)


def _steps(name: str, old: Context, new: Context) -> int:
    """Only intensities and ordered dimensions have steps. Any other change counts as one."""
    if name in PERSONAL:
        return intensity_moved(name, old, new)
    scale = _SCALES.get(name, [])
    before, after = (
        [scale.index(value) for value in it.situational.get(name, ()) if value in scale]
        for it in (old, new)
    )
    return min((abs(a - b) for a in before for b in after), default=1)
