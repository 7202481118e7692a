"""Tenants' regular expressions, and the hard hooks that are made of them."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import re2

from apps.core.errors import Invalid, Refusal
from apps.core.jsontext import map_strings

REDACTED = "<REDACTED>"
MAX_PROGRAM_SIZE = 3000
# One search is linear, but a pattern such as `a*b|a` reads to the end again after each match.
# So all of a request's searches share an allowance of processor time that grows with its text.
SECONDS_AT_LEAST, SECONDS_A_BYTE = 0.25, 2e-6

_PLACEHOLDER = re.compile(REDACTED.encode())
_OPTIONS = re2.Options()
_OPTIONS.log_errors, _OPTIONS.never_capture, _OPTIONS.max_mem = False, True, 2 << 20


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    try:
        re2.compile(pattern.encode(), _OPTIONS)
        expression = re2.compile(f"(?:{pattern})".encode(), _OPTIONS)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise Invalid(f"The pattern is not RE2, which has no look-around: {cause}.") from None
    if expression.programsize > MAX_PROGRAM_SIZE:
        raise Invalid("The pattern is too large. Repeat less, or split it into several.")
    return expression


class Hook(NamedTuple):
    match: str
    action: str
    reason: str
    source: str = ""  # The constitution, with its version.


PII = tuple(
    Hook(pattern, "redact", reason)
    for reason, pattern in {
        "Email address": r"[\w.+-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
        "Social security number": r"\b\d{3}-\d{2}-\d{4}\b",
        "Card number": r"\b[3-6]\d{3}[ -]?(?:\d{4}[ -]?\d{4}[ -]?\d{4}|\d{6}[ -]?\d{5})\b",
        "Phone number": r"\+\d(?:[ .()-]{0,2}\d){7,14}|(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}\b",
    }.items()
)


class Blocked(Refusal):
    status = 403
    code = "BLOCKED_BY_CONSTITUTION"
    next_steps = ("Leave out what the rule names, and send the rest again.",)

    def __init__(self, reason: str, source: str = "") -> None:
        super().__init__(
            f"A constitution blocks this text: {reason.rstrip('.')}. Nothing was stored."
        )
        self.reason, self.source = reason, source


class HookSet:
    """Compiled once. Nearly all text matches no hook, and one search can tell."""

    def __init__(self, hooks: Sequence[Hook]) -> None:
        ordered = sorted(dict.fromkeys(hooks), key=lambda hook: hook.action != "block")
        self.hooks = [(hook, compiled(hook.match)) for hook in ordered]
        try:
            union = "|".join(f"(?:{hook.match})" for hook in ordered)
            self.any = re2.compile(union.encode(), _OPTIONS)
        except re2.error:  # Together they are too large, so each is tried alone.
            self.any = None


class Screen:
    """Runs hard hooks over one request's texts. Screening twice is harmless."""

    def __init__(self, hooks: HookSet) -> None:
        self.hooks = hooks
        self.redacted: Counter[Hook] = Counter()
        self._seconds_left = SECONDS_AT_LEAST

    @property
    def warnings(self) -> list[str]:
        found = ", ".join(f"{hook.reason} ({count})" for hook, count in self.redacted.items())
        return [f"A constitution replaced text with {REDACTED}: {found}."] if found else []

    def text(self, text: str) -> str:
        if not text or not self.hooks.hooks:
            return text
        data = text.encode()
        if self.hooks.any and not self.hooks.any.search(data):
            return text
        parts, kept_from = [], 0
        for start, end in sorted(self._spans(data)):
            if start >= kept_from:
                parts += [data[kept_from:start], REDACTED.encode()]
            kept_from = max(kept_from, end)
        return b"".join([*parts, data[kept_from:]]).decode(errors="replace")

    def json(self, value: Any) -> Any:
        return map_strings(value, self.text) if self.hooks.hooks else value

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        """Each hook reads the text as it came, so no redaction hides anything from another."""
        deadline = time.thread_time() + self._seconds_left + SECONDS_A_BYTE * len(data)
        spans = []
        for hook, expression in self.hooks.hooks:
            for found in expression.finditer(data):
                if time.thread_time() > deadline:
                    raise Blocked(f"The hook “{hook.reason}” took too long", hook.source)
                start, end = found.span()
                size = len(REDACTED)
                if start == end or _PLACEHOLDER.search(data, max(end - size, 0), start + size):
                    continue
                if hook.action == "block":
                    raise Blocked(hook.reason, hook.source)
                self.redacted[hook] += 1
                spans.append((start, end))
        self._seconds_left = deadline - time.thread_time()
        return spans
