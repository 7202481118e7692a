"""The six kinds of hook that the operator registers. Whatever goes wrong in one, it aborts."""

import logging
import operator
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Field

from apps.constitutions.protocol import csm1, patterns, source
from apps.constitutions.protocol.documents import checked
from apps.constitutions.protocol.fetching import within
from apps.constitutions.protocol.source import Closed
from apps.core.errors import Invalid

Kind = Literal[
    "post_select", "pre_inject", "on_transition", "on_conflict", "on_violation", "periodic"
]
Json = dict[str, Any]

logger = logging.getLogger(__name__)

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "neq": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda found, given: found in given,
    "not_in": lambda found, given: found not in given,
    "matches": lambda found, given: patterns.compiled(given).search(str(found).encode()),
}


def _adjusting(pair: tuple[str, str], **change: Any) -> Callable[[Json], Json]:
    def hook(given: Json) -> Json:
        if pair[1] not in given["context"].get(pair[0], ()):
            return {"status": "continue"}
        return {"status": "modify", "modified_constitution": given["constitution"] | change}

    return hook


def _scope_filter(given: Json) -> Json:
    settings = given["metadata"]
    if settings["environment"] in settings["allowed_environments"]:
        return {"status": "continue"}
    return {"status": "abort", "reason": "Constitutions may not be used in this environment."}


def _audit(given: Json) -> Json:
    logger.warning("Hook %s ran for %s", given["type"], given["session"].get("organisation_id"))
    return {"status": "continue", "annotations": {"audited": True}}


BUILTINS = {
    "persona_select_hook": _adjusting(("company", "children"), persona="nanny"),
    "adherence_escalate_hook": _adjusting(("occasion", "emergency"), adherence=5),
    "scope_filter_hook": _scope_filter,
    "audit_hook": _audit,
}


class Condition(Closed):
    field: str = ""
    operator: Literal["eq", "neq", "gt", "gte", "lt", "lte", "in", "not_in", "matches"] = "eq"
    value: Any = None
    combine: Literal["and", "or"] | None = None
    children: list["Condition"] = []

    def holds(self, given: Json) -> bool:
        if self.combine:
            return (all if self.combine == "and" else any)(it.holds(given) for it in self.children)
        found: Any = given
        for key in self.field.split("."):
            found = (found or {}).get(key)
        return bool(OPERATORS[self.operator](found, self.value))


def _importable(path: str) -> None:
    if not path.startswith("retinue_hooks."):
        raise Invalid("An action is a function in the package retinue_hooks.")
    try:
        resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise Invalid(f"It cannot be imported: {error}.") from None


class Entry(Closed):
    name: Annotated[str, Field(pattern="^[a-z0-9_-]{1,64}$")]
    type: Kind
    priority: int = Field(50, ge=0, le=100)
    timeout_ms: int = Field(5000, ge=1, le=30_000)
    enabled: bool = True
    description: str = ""
    metadata: Json = {}
    builtin: str | None = None
    action: Annotated[str, checked(_importable)] | None = None
    condition: Condition | None = None


class Deployment(Closed):
    version: Literal["1.0"]
    hooks: list[Entry]


class Outcome(Closed):
    status: Literal["continue", "modify", "abort"]
    reason: str = ""
    modified_context: Json | None = None
    modified_constitution: Json | None = None
    annotations: Json = {}


class Aborted(Exception):
    pass


def read(text: str) -> dict[str, list[Entry]]:
    """The chain of each kind, in the order in which it runs."""
    given = source.load(text)
    entries = given.validated(Deployment).hooks
    for index, entry in enumerate(entries):
        if bool(entry.builtin) == bool(entry.action) or entry.builtin not in (None, *BUILTINS):
            message = f"Give either an action or one of the builtins {', '.join(BUILTINS)}"
            raise given.refusal([(("hooks", index), message)])
        if entry.name in (it.name for it in entries[:index]):
            raise given.refusal([(("hooks", index, "name"), "Another hook has this name")])
    chains: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda it: -it.priority):
        if entry.enabled:
            chains.setdefault(entry.type, []).append(entry)
    return chains


def run(chain: list[Entry], **facts: Mapping[str, Any]) -> Json:
    """Gives the context, constitution and annotations as the hooks left them."""
    state: Json = {"context": {}, "constitution": {}, "event": {}, "session": {}, **facts}
    state |= {"chain_state": {}, "annotations": {}}
    for entry in chain:
        given = deepcopy({**state, "type": entry.type, "metadata": entry.metadata})
        try:
            outcome = _outcome(entry, given)
        except Exception as error:
            logger.error("The hook %s failed with %s.", entry.name, type(error).__name__)
            raise Aborted(f"The operator's hook {entry.name} failed.") from None
        if outcome.status == "abort":
            raise Aborted(outcome.reason)
        if outcome.status == "modify":
            state["context"] = outcome.modified_context or state["context"]
            state["constitution"] = outcome.modified_constitution or state["constitution"]
        state["chain_state"] = given["chain_state"]
        state["annotations"] |= outcome.annotations
    return state


def _outcome(entry: Entry, given: Json) -> Outcome:
    if entry.condition and not entry.condition.holds(given):
        return Outcome(status="continue")
    if entry.action:
        result = within(entry.timeout_ms / 1000, partial(resolve_name(entry.action), given))
    else:
        result = BUILTINS[str(entry.builtin)](given)
    outcome = Outcome.model_validate(result)
    changed = {"persona": "custom", "adherence": 0, **(outcome.modified_constitution or {})}
    is_sound = changed["persona"] in csm1.PERSONAS and changed["adherence"] in range(6)
    if not is_sound or (outcome.status == "abort" and not outcome.reason):
        raise ValueError
    return outcome
