"""Which of a person's fields pass to a party. It is never handed private context."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from apps.consent.protocol import fields
from apps.constitutions.protocol.documents import Sharing
from apps.context.protocol.flags import FLAGS, field_name

Verdict = Literal["shared", "counted", "no_consent", "hidden", "policy", "never"]
EVERYONE = ("*", "all", "everyone")


@dataclass(frozen=True)
class Sieve:
    """One consent, the person's hidden fields, and the sharing policies that hold."""

    granted: Collection[str]
    is_agent: bool
    hidden: Collection[str] = ()
    policies: Sequence[Sharing] = ()
    section_of: Mapping[str, str] = field(default_factory=dict)  # Of the person's free fields.

    def verdict(self, name: str) -> Verdict:
        if fields.is_private(name) or (self.is_agent and name in fields.STATE):
            return "never"
        names = self._names(name)
        if not names.isdisjoint(self.hidden):
            return "hidden"
        is_open = fields.comes_with_connection(name) and self.section_of.get(name) is None
        is_counted = False
        # One by one: merged, one constitution's `requires_consent` would widen another's `allowed`.
        for policy in self.policies:
            gated, counted = (
                _lists(policy.requires_consent, names),
                _lists(policy.aggregation_only, names),
            )
            is_listed = policy.allowed is None or _lists(policy.allowed, names)
            if _lists(policy.forbidden, names) or not (is_listed or gated or counted):
                return "policy"
            is_open &= not gated
            is_counted |= counted
        if not (is_open or name in self.granted):
            return "no_consent"
        return "counted" if is_counted else "shared"

    @property
    def lets_sessions_out(self) -> bool:
        """Those that the person shares one by one, which is their consent."""
        return replace(self, granted=[fields.ACTIVITY]).verdict(fields.ACTIVITY) == "shared"

    def bars(self, name: str) -> bool:
        """Whether it is hidden or forbidden outright."""
        names = self._names(name)
        forbidden = any(_lists(it.forbidden, names) for it in self.policies)
        return forbidden or not names.isdisjoint(self.hidden)

    def _names(self, name: str) -> set[str]:
        """`goal` is also meant by `public_profile`, and by `public_profile.goal`."""
        section, plain = self.section_of.get(name), field_name(name)
        sections = [section] if section else fields.sections(name)
        return {plain, *sections, *(f"{it}.{plain}" for it in sections)}


def _lists(words: Sequence[str], names: set[str]) -> bool:
    return any(word.lower().replace("-", "_") in names for word in words)


def hidden_from(settings: Mapping[str, Any], known_as: Collection[str]) -> frozenset[str]:
    """`sharing_settings` may name a party by its id, kind, name or platform id."""
    wanted = {field_name(it) for it in (*known_as, *EVERYONE)}
    matching = (it for party, it in settings.items() if field_name(party) in wanted)
    return frozenset(field_name(name) for it in matching for name in it.get("hide", ()))


def part_of(name: str, section_of: Mapping[str, str]) -> str:
    """Where in the answer a field goes."""
    if name in FLAGS:
        return "constraints"
    return "public" if name in fields.PUBLIC and name not in section_of else "preferences"
