"""How a signal fades. `elapsed` is the seconds since it was declared."""

import math
from dataclasses import dataclass
from typing import Literal

from apps.context.protocol.dimensions import Personal

BASELINE = 1
EXPIRES_BELOW = 1.5

Curve = Literal["exponential", "linear", "step"]
Lifecycle = Literal["set", "active", "decaying", "stale", "expired"]


@dataclass(frozen=True)
class Decay:
    half_life: float
    curve: Curve = "exponential"
    full_decay: float | None = None  # Of the linear curve.
    steps: tuple[tuple[int, int], ...] = ()  # Seconds and intensity; the last is the baseline.
    pinned: bool = False

    def raw(self, declared: int, elapsed: float) -> float:
        if self.pinned or elapsed <= 0:
            return declared
        if self.curve == "linear":
            return declared - (declared - BASELINE) * min(1, elapsed / self._linear_seconds)
        if self.curve == "step":
            return min([declared, *(to for after, to in self._steps(declared) if after <= elapsed)])
        return BASELINE + (declared - BASELINE) * math.exp2(-elapsed / self.half_life)

    def floored(self, declared: int, elapsed: float) -> int:
        """VCP's effective intensity. It drops a point in the first second."""
        return math.floor(self.raw(declared, elapsed))

    def intensity(self, declared: int, elapsed: float) -> int:
        """What hooks, protection and pages use: `pressured:4` is still 4 a minute later."""
        return math.ceil(self.raw(declared, elapsed))

    def lifetime(self, declared: int) -> float | None:
        """Until raw falls below 1.5, and never less than one half-life. `None` when pinned."""
        if self.pinned:
            return None
        if declared == BASELINE:
            return self.half_life
        left = (EXPIRES_BELOW - BASELINE) / (declared - BASELINE)
        if self.curve == "linear":
            seconds = (1 - left) * self._linear_seconds
        elif self.curve == "step":
            seconds = min(after for after, to in self._steps(declared) if to == BASELINE)
        else:
            seconds = -math.log2(left) * self.half_life
        return max(seconds, self.half_life)

    def has_expired(self, declared: int, elapsed: float) -> bool:
        lifetime = self.lifetime(declared)
        return lifetime is not None and elapsed > lifetime

    def floored_lifecycle(self, declared: int, elapsed: float, dimension: Personal) -> Lifecycle:
        effective = self.floored(declared, elapsed)
        stage = self._stage(effective, declared, elapsed, dimension)
        return "expired" if stage == "stale" and effective <= BASELINE else stage

    def lifecycle(self, declared: int, elapsed: float, dimension: Personal) -> Lifecycle:
        """By the curve itself. Floored, `recovering:2` would be spent in ten minutes."""
        if self.has_expired(declared, elapsed):
            return "expired"
        return self._stage(self.raw(declared, elapsed), declared, elapsed, dimension)

    def _stage(self, left: float, declared: int, elapsed: float, dimension: Personal) -> Lifecycle:
        if self.pinned:
            return "active"
        if elapsed <= 0:
            return "set"
        if elapsed < dimension.fresh_window:
            return "active"
        stale_at = BASELINE + (declared - BASELINE) * dimension.stale_threshold
        return "stale" if left <= stale_at else "decaying"

    @property
    def _linear_seconds(self) -> float:
        return self.full_decay or 4 * self.half_life

    def _steps(self, declared: int) -> tuple[tuple[float, int], ...]:
        return self.steps or tuple((n * self.half_life, declared - n) for n in range(1, declared))
