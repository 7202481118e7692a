"""What each action means, and who may see it. An app declares its own in `actions.py`."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from apps.audit.models import Event


class Kind(StrEnum):
    """The timeline's filter."""

    SHARING = "sharing"
    CONTEXT = "context"
    RECORDING = "recording"
    RULES = "rules"
    SPENDING = "spending"
    MESSAGING = "messaging"
    ACCESS = "access"
    TRANSFERS = "transfers"
    ORGANISATION = "organisation"


class Sees(IntEnum):
    """How much of an event someone sees who is not its person."""

    NOTHING = 0  # A bare commitment.
    OUTLINE = 1  # Who did what about whom, and when.
    DETAILS = 2  # Its objects and details too, but for those named `private_...`.


Lookup = Callable[[Sequence["Event"]], Mapping[str, Mapping[str, Any]]]


class Action(NamedTuple):
    sentence: str
    kind: Kind
    admins: Sees
    doer: Sees
    lookup: Lookup | None


ACTIONS: dict[str, Action] = {}
UNDECLARED = Action("{who}: {action}", Kind.ORGANISATION, Sees.NOTHING, Sees.NOTHING, None)


def declare(
    kind: Kind,
    sentences: Mapping[str, str],
    *,
    admins: Sees = Sees.NOTHING,
    doer: Sees = Sees.DETAILS,
    lookup: Lookup | None = None,
) -> None:
    """The event's person sees all of it; the `doer` is the party or other member who acted.

    A sentence speaks to the person, and has no full stop:
    `{who} read your {fields}[, to {purpose}]`, or `{who} added {count:message}`.

    - `{who}` acted. `{party}` is the party in the subject, or in the detail `party_id`.
    - Other names are details. A list reads "a, b and c"; `{count:message}` reads "2 messages".
    - What stands in square brackets is left out when one of its values is empty.
    - `lookup` is given a page of events, and returns more values by event id. It is for text that
      an event may not hold, such as a purpose.
    """
    for name, sentence in sentences.items():
        if name in ACTIONS:
            raise ValueError(f"The action {name} is declared twice.")
        ACTIONS[name] = Action(sentence, kind, admins, doer, lookup)


def action(name: str) -> Action:
    return ACTIONS.get(name, UNDECLARED)
