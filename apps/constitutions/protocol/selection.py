"""Which constitutions hold for one person, here and now, and what their hooks make of that."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from apps.constitutions.protocol import csm1, identity
from apps.constitutions.protocol.composition import Composed, Layer, Place, compose
from apps.constitutions.protocol.documents import INTENSITY, Document, Rule, SituationalHook
from apps.constitutions.protocol.expressions import Facts, expression
from apps.constitutions.protocol.patterns import PII, Hook, HookSet
from apps.context.protocol.dimensions import Context

Situation = frozenset[tuple[str, str]]

_COMPARE = {">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
_hook_set = lru_cache(maxsize=64)(HookSet)


class Edition(NamedTuple):
    """A published version."""

    id: str
    document: Document
    is_revoked: bool = False
    good_until: datetime | None = None  # Only an imported one runs out: ours are renewed.


class Choice(NamedTuple):
    """What is bound below the organisation."""

    bound: tuple[str, ...] = ()  # To the topic and the agent.
    profile: str | None = None
    profile_code: csm1.Code | None = None


@dataclass(frozen=True)
class Active:
    composed: Composed
    code: csm1.Code | None
    edition_ids: tuple[str, ...]
    lapsed: tuple[str, ...]  # Bound, but with no version that may be used.
    lapsed_hooks: bool
    fired: tuple[tuple[SituationalHook, str], ...]

    @cached_property
    def hooks(self) -> HookSet:
        hooks = [
            Hook(it.match, it.action, it.reason, document.label)
            for document in self.composed.documents
            for it in document.hooks
        ]
        for hook, label in self.fired:
            hooks += [it._replace(source=label) for it in PII if hook.then.redact_pii]
        return _hook_set(tuple(hooks))

    @cached_property
    def labels(self) -> list[str]:
        return [document.label for document in self.composed.documents]

    @cached_property
    def spending_adherence(self) -> int:
        """The highest among the constitutions that have one of VCP/E's scopes."""
        about_money = (
            it for it in self.composed.documents if any(word[0] == "$" for word in it.scopes)
        )
        return max((it.code.adherence for it in about_money), default=0)

    def rules(self, facts: Facts) -> list[tuple[Rule, str]]:
        """Those without triggers, or with one that holds."""
        return [
            pair
            for pair in self.composed.rules
            if not pair[0].triggers or any(expression(it).holds(facts) for it in pair[0].triggers)
        ]

    def style(self, context: Context) -> dict[str, Any]:
        """The only place where personal state is read. A later constitution has the last word."""
        style: dict[str, Any] = {}
        for document in self.composed.documents:
            for hook in document.personal_hooks:
                if all(_holds(name, values, context) for name, values in hook.when.items()):
                    style |= hook.then.model_dump(exclude_none=True)
        return style

    def tightened(self, code: csm1.Code) -> "Active":
        least = self.code.adherence if self.code else 0
        return replace(self, code=code._replace(adherence=max(code.adherence, least)))


def _holds(name: str, values: list[str], context: Context) -> bool:
    level = context.personal.get(name.removesuffix("_intensity"))
    if level is None:
        return any(it in values for it in context.situational.get(name, ()))
    if name in context.personal:
        return level.value in values
    tests = filter(None, map(INTENSITY.fullmatch, values))
    return any(_COMPARE.get(it[1], operator.eq)(level.intensity, int(it[2])) for it in tests)


@dataclass
class Library:
    """All that is published for one person, at one revision."""

    editions: Mapping[str, Sequence[Edition]]  # By id.
    everywhere: Sequence[str]  # Those that bind the whole organisation.
    most_kept: int = 32  # Selections.
    _selected: dict[Any, Active] = field(default_factory=dict)

    @cached_property
    def _ending(self) -> list[datetime]:
        return [it.good_until for found in self.editions.values() for it in found if it.good_until]

    @cached_property
    def has_hard_hooks(self) -> bool:
        return any(it.document.alters_text for found in self.editions.values() for it in found)

    @cached_property
    def kinds_with_sharing_policy(self) -> set[str]:
        documents = (it.document for found in self.editions.values() for it in found)
        return {kind for document in documents for kind in document.sharing_policy}

    @cached_property
    def hooks_depend_on_person(self) -> bool:
        """If not, an append need not read the person's profile or situation."""
        return any(
            it.document.alters_text if name not in self.everywhere else _may_redact(it.document)
            for name, found in self.editions.items()
            for it in found
        )

    def find(self, reference: str, now: datetime) -> Edition | None:
        path, _, wanted = reference.partition("@")
        usable = {
            it.document.version: it
            for it in self.editions.get(path, ())
            if not it.is_revoked and (it.good_until or now) >= now
        }
        version = identity.resolve(wanted or None, usable)
        return usable[version] if version else None

    def select(self, choice: Choice, situation: Situation, now: datetime) -> Active:
        key = (choice, situation, sum(it < now for it in self._ending))
        active = self._selected.get(key)
        if active is None:
            if len(self._selected) >= self.most_kept:
                self._selected.clear()
            active = self._selected[key] = self._select(choice, situation, now)
        return active

    def _select(self, choice: Choice, situation: Situation, now: datetime) -> Active:
        wanted = [(name, Place.ORGANISATION, False) for name in self.everywhere]
        wanted += [(name, Place.TOPIC_OR_AGENT, False) for name in choice.bound]
        # A profile travels between instances, and may name what was never published here.
        if choice.profile and (path := choice.profile.partition("@")[0]) in self.editions:
            name = choice.profile if self.find(choice.profile, now) else path
            wanted.append((name, Place.PROFILE, False))
        chosen: dict[str, tuple[str, Layer]] = {}
        lapsed, fired, settled = [], [], set()
        while wanted:
            wanted.sort(key=lambda it: it[1])  # What the organisation activates comes first too.
            name, place, by_hook = wanted.pop(0)
            if (path := name.partition("@")[0]) in settled:
                continue
            edition = self.find(name, now)
            if edition is None:
                lapsed.append(name)
                continue
            # The organisation settles its own version. Any other adds to the rest, or an agent
            # could swap in a laxer one by naming a session or reporting a situation.
            if place == Place.ORGANISATION and not by_hook:
                settled.add(path)
            if edition.document.label in chosen:
                continue
            chosen[edition.document.label] = edition.id, Layer(edition.document, place, by_hook)
            for hook in edition.document.situational_hooks:
                if all(any((d, it) in situation for it in vs) for d, vs in hook.when.items()):
                    fired.append((hook, edition.document.label))
                    wanted += [(it, place, True) for it in hook.then.activate_creeds]
        composed = compose(layer for _, layer in chosen.values())
        code = None
        if composed.layers:
            code = csm1.combine([*composed.codes, *filter(None, [choice.profile_code])])
            level = max([code.adherence, *(it.then.adherence_level for it, _ in fired)])
            level += sum(it.then.boost_adherence for it, _ in fired)
            code = code._replace(adherence=min(level, 5))
        gone = (it for name in lapsed for it in self.editions.get(name.partition("@")[0], ()))
        return Active(
            composed,
            code,
            tuple(chosen[document.label][0] for document in composed.documents),
            tuple(dict.fromkeys(lapsed)),
            any(it.document.alters_text for it in gone),
            tuple(fired),
        )


def _may_redact(document: Document) -> bool:
    return any(hook.then.redact_pii for hook in document.situational_hooks)
