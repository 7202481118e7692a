"""Several constitutions as one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import translate
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from apps.constitutions.protocol import csm1, identity
from apps.constitutions.protocol.documents import ActionRule, Document, Rule


class Place(IntEnum):
    """Who chose a constitution. It orders them before their own layers do."""

    ORGANISATION = 0
    TOPIC_OR_AGENT = 1
    PROFILE = 2


class Layer(NamedTuple):
    document: Document
    place: Place = Place.ORGANISATION
    by_hook: bool = False  # It then has the place of the constitution whose hook that is.


class Conflict(NamedTuple):
    code: str
    message: str

    @property
    def is_fatal(self) -> bool:
        """A base rule stays, and the adult scope goes. Nothing settles any other conflict."""
        return self.code not in ("CONFLICT_BASE_OVERRIDE", "CONFLICT_SCOPE_MISMATCH")


class Held(NamedTuple):
    rule: Rule | ActionRule
    layer: Layer


@lru_cache(maxsize=4096)
def _glob(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, names)), re.IGNORECASE)


def covers(names: Sequence[str], action: str) -> bool:
    return _glob(tuple(names)).match(action) is not None


@dataclass
class Composed:
    layers: list[Layer]
    held: list[Held] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    replaced: list[Held] = field(default_factory=list)
    _by_action: dict[str, list[tuple[Document, list[ActionRule]]]] = field(default_factory=dict)

    @cached_property
    def documents(self) -> list[Document]:
        return [layer.document for layer in self.layers]

    @cached_property
    def codes(self) -> list[csm1.Code]:
        return [document.code for document in self.documents]

    @cached_property
    def rules(self) -> list[tuple[Rule, str]]:
        """Weightiest first, each with its constitution."""
        found = [(it, layer.document.label) for it, layer in self.held if isinstance(it, Rule)]
        return sorted(found, key=lambda pair: -pair[0].weight)

    @property
    def outcome(self) -> str:
        """In the words of VCP's conformance vectors."""
        if not self.layers:
            return "default_constitution"
        if any(it.code == "MISSING_DEPENDENCY" for it in self.conflicts):
            return "MISSING_DEPENDENCY"
        if any(it.is_fatal for it in self.conflicts):
            return "CONFLICT"
        if any(it.code == "CONFLICT_BASE_OVERRIDE" for it in self.conflicts):
            return "base_mode_protected"
        return "overridden" if self.replaced else "merged"

    def action_rules(self, document: Document) -> list[ActionRule]:
        own = (it for it, layer in self.held if layer.document is document)
        return [it for it in own if isinstance(it, ActionRule)]

    def rules_on(self, action: str) -> list[tuple[Document, list[ActionRule]]]:
        found = self._by_action.get(action)
        if found is None:
            found = [
                (document, [it for it in self.action_rules(document) if covers(it.actions, action)])
                for document in self.documents
            ]
            if len(self._by_action) < 100:
                self._by_action[action] = found
        return found


def compose(given: Iterable[Layer]) -> Composed:
    """Two versions of one constitution both hold, and do not clash with each other."""
    composed = Composed(sorted(given, key=lambda it: (it.place, it.document.layer)))
    _check_relations(composed)
    for layer in composed.layers:
        rules: list[Rule | ActionRule] = [*layer.document.rules, *layer.document.action_rules]
        for rule in rules:
            _add(composed, Held(rule, layer))
    return composed


def _check_relations(composed: Composed) -> None:
    present = composed.documents

    def is_present(reference: str) -> bool:
        path, _, wanted = reference.partition("@")
        versions = [it.version for it in present if it.id == path]
        return bool(identity.resolve(wanted or "canary", versions))

    for it in present:
        for name in it.requires:
            if not is_present(name):
                message = f"{it.label} requires {name}, which does not apply."
                composed.conflicts.append(Conflict("MISSING_DEPENDENCY", message))
        for name in filter(is_present, it.conflicts_with):
            message = f"{it.label} may not apply together with {name}."
            composed.conflicts.append(Conflict("CONFLICT_EXPLICIT", message))
    scopes = {letter for code in composed.codes for letter in code.scopes}
    if "A" in scopes and scopes & csm1.NOT_WITH_ADULT:
        message = "The adult scope is dropped: another constitution protects those it would harm."
        composed.conflicts.append(Conflict("CONFLICT_SCOPE_MISMATCH", message))
    needs = {it.id: [name.partition("@")[0] for name in it.requires] for it in present}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as cycle:
        message = f"These require each other: {', '.join(cycle.args[1][1:])}."
        composed.conflicts.append(Conflict("CIRCULAR_DEPENDENCY", message))


def _add(composed: Composed, new: Held) -> None:
    ours, topic = new.layer.document, getattr(new.rule, "topic", None)
    rivals = [
        old
        for old in composed.held
        if (old.rule.id == new.rule.id or (topic and topic == getattr(old.rule, "topic", None)))
        and old.layer.document.id != ours.id
        and type(old.rule) is type(new.rule)
    ]
    found = [(code, old) for old in rivals if (code := _clash(old, new))]
    for code, old in found:
        theirs = old.layer.document
        message = (
            f"The rule {new.rule.id} of {ours.label} ({ours.mode}) clashes with "
            f"{old.rule.id} of {theirs.label} ({theirs.mode}), which stays."
        )
        composed.conflicts.append(Conflict(code, message))
    if isinstance(new.rule, ActionRule):
        # The strictest of these wins, so both can stay. Only the organisation lifts its own.
        if not found and ours.mode == "override" and new.layer.place == Place.ORGANISATION:
            _replace(composed, rivals)
        composed.held.append(new)
    elif not found and all(old.rule != new.rule for old in rivals):
        _replace(composed, rivals)
        composed.held.append(new)


def _replace(composed: Composed, rivals: list[Held]) -> None:
    if rivals:
        composed.replaced += rivals
        composed.held = [it for it in composed.held if not any(it is old for old in rivals)]


def _clash(old: Held, new: Held) -> str | None:
    theirs, ours = old.layer.document.mode, new.layer.document.mode
    if "strict" in (theirs, ours):
        return "CONFLICT_STRICT_MODE"
    if old.rule == new.rule:
        return None
    if theirs == "base":
        return "CONFLICT_BASE_OVERRIDE"
    return "CONFLICT_VALUE_TENSION" if ours == "extend" else None
