"""The multi-line CSM-1 token: a constitution with what a party may know of the person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from apps.constitutions.protocol import csm1, identity
from apps.context.protocol.dimensions import DEFAULT_INTENSITY, PERSONAL, Level, bare
from apps.core.errors import Invalid

MAX_LENGTH = 8192
REQUIRED = ("VCP", "C", "P", "G", "X", "F", "S")
OPTIONAL = ("R", "LC", "WC", "AS", "Q", "CS", "DD", "DN", "AT")
PRIVATE = "🔒present"  # For everyone: whether private context exists is itself private.

_FORBIDDEN = re.compile("[\x00-\x1f\x7f-\x9f‖\u2028\u2029]")
_BY_SYMBOL = {dimension.symbol: name for name, dimension in PERSONAL.items()}


@dataclass(frozen=True)
class Lines:
    profile_id: str
    constitution: str
    persona: str
    adherence: int
    goal: Sequence[str] = ("", "", "")  # With experience and style.
    constraints: Sequence[str] = ()
    flags: Sequence[str] = ()
    private: Sequence[str] = (PRIVATE,)
    state: dict[str, Level] | None = None  # Only with consent. Empty is "declared empty".
    extensions: dict[str, str] = field(default_factory=dict)
    version: str = "1.0"


def encode(token: Lines) -> str:
    """There is no escaping, so a separator in someone's text becomes a space."""

    def joined(entries: Sequence[str], separator: str) -> str:
        return separator.join(_FORBIDDEN.sub(" ", it).replace(separator, " ") for it in entries)

    lines = [
        f"VCP:{joined([token.version, token.profile_id], ':')}",
        f"C:{token.constitution}",
        f"P:{csm1.PERSONAS[token.persona].letter}:{token.adherence}",
        f"G:{joined(token.goal, ':')}",
        f"X:{joined(token.constraints, ',')}",
        f"F:{joined(token.flags, ',')}",
        f"S:{joined(token.private, ',')}",
    ]
    if token.state is not None:
        signals = (
            f"{PERSONAL[name].symbol}{it.value}:{it.intensity}"
            + (f":{it.extended}" if re.fullmatch("[A-Za-z_]+", it.extended) else "")
            for name, it in token.state.items()
        )
        lines.append(f"R:{'|'.join(signals) or 'none'}")
    lines += [f"{key}:{_FORBIDDEN.sub(' ', text)}" for key, text in token.extensions.items()]
    return "\n".join(lines)


def parse(text: str) -> Lines:
    if len(text) > MAX_LENGTH:
        raise Invalid(f"A multi-line token has at most {MAX_LENGTH:,} characters.")
    found: dict[str, str] = {}
    for index, line in enumerate(re.split(r"\r?\n", text.rstrip("\r\n"))):
        key, colon, rest = line.partition(":")
        keys = REQUIRED[index : index + 1] or [it for it in OPTIONAL if it not in found]
        if not colon or key not in keys or _FORBIDDEN.search(rest):
            starts = " or ".join(f"{it}:" for it in keys) or "nothing"
            raise Invalid(f"Line {index + 1} must be {starts} and text without control characters.")
        found[key] = rest
    if len(found) < len(REQUIRED):
        raise Invalid(f"The line {REQUIRED[len(found)]}: is missing.")
    version, _, profile_id = found["VCP"].partition(":")
    letter, _, level = found["P"].partition(":")
    goal = tuple(found["G"].split(":")) if found["G"] else ("", "", "")
    if not version or not profile_id or len(goal) != 3:
        raise Invalid("Write VCP:<version>:<profile id> and G:<goal>:<experience>:<style>.")
    constraints, flags, private = (tuple(filter(None, found[it].split(","))) for it in "XFS")
    return Lines(
        profile_id,
        str(identity.parse(found["C"])),
        csm1.persona_of(letter),
        csm1.level_of(level),
        goal,
        constraints,
        flags,
        private,
        _state(found["R"]) if "R" in found else None,
        {key: found[key] for key in OPTIONAL[1:] if key in found},
        version,
    )


def _state(line: str) -> dict[str, Level]:
    state = {}
    for entry in bare(line).split("|"):
        if name := _BY_SYMBOL.get(entry[:1]):
            found = re.fullmatch("([a-z_]+)(?::([1-5])(?::([A-Za-z_]+))?)?", entry[1:])
            if not found or found[1] not in PERSONAL[name].weights:
                raise Invalid(f"The R: line has no valid value and intensity for {name}.")
            state[name] = Level(found[1], int(found[2] or DEFAULT_INTENSITY), found[3] or "")
    return state
