"""Reads YAML or JSON, and remembers the line of every value."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from apps.core.errors import Invalid, TooLarge
from apps.core.jsontext import STRING
from apps.core.payloads import MAX_REPORTED_PROBLEMS

MAX_LENGTH = 200_000
MAX_DEPTH = 16

Path = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,15})(\.[0-9]{1,20})?([eE][-+]?[0-9]{1,2})?")


class Closed(BaseModel):
    """A mistyped key would be a rule that silently does nothing, so it is refused."""

    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True, frozen=True)


class Source(NamedTuple):
    value: Any
    lines: dict[Path, int]

    def refusal(self, problems: Sequence[tuple[Path, str]]) -> Invalid:
        details: list[dict[str, Any]] = []
        for path, message in problems[:MAX_REPORTED_PROBLEMS]:
            known = (self.lines.get(path[:length]) for length in range(len(path), -1, -1))
            line, place = next(filter(None, known), 1), ".".join(map(str, path))
            text = f"Line {line}{place and ', '}{place}: {message.rstrip('.')}."
            details.append({"code": "invalid", "path": path, "line": line, "message": text})
        return Invalid(details[0]["message"], "Correct that line.", details=details)

    def validated(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            # A mistyped key is also a missing one, and the typo is what its author must see.
            found = sorted(error.errors(), key=lambda it: it["type"] != "extra_forbidden")
        plain = {"extra_forbidden": "There is no such key", "model_type": "Write keys and values"}
        raise self.refusal([(it["loc"], plain.get(it["type"], it["msg"])) for it in found])


def load(text: str) -> Source:
    """Plain values are read as JSON reads them, so `no` and `2026-01-01` stay text."""
    import yaml

    if len(text) > MAX_LENGTH:
        raise TooLarge(f"A document has at most {MAX_LENGTH:,} characters.", "Split it in two.")
    builder = _Builder()
    try:
        for event in yaml.parse(_as_yaml(text), yaml.CSafeLoader):
            builder.take(type(event).__name__, event)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise _broken(line, f"This is neither YAML nor JSON: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise _broken(line, "It holds a control character") from None
    return Source(builder.documents[0] if builder.documents else None, builder.lines)


def _broken(line: int, message: str) -> Invalid:
    return Source(None, {(): line}).refusal([((), message)])


def _as_yaml(text: str) -> str:
    """JSON is YAML, but for its tabs and the way that its strings hold rare characters."""

    def rewrite(string: re.Match[str]) -> str:
        written = json.dumps(json.loads(string[0]), ensure_ascii=False)
        return re.sub("[^ -~]", lambda it: f"\\U{ord(it[0]):08x}", written)

    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return re.sub(STRING, rewrite, text).replace("\t", " ")


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self.lines: dict[Path, int] = {}
        self.open: list[tuple[Any, Path]] = []
        self.key: str | None = None

    def take(self, kind: str, event: Any) -> None:
        line = event.start_mark.line + 1
        if kind == "AliasEvent" or getattr(event, "tag", None):
            raise _broken(line, "YAML's aliases and tags are not read. Put the text in quotes")
        if kind in ("MappingEndEvent", "SequenceEndEvent"):
            self.open.pop()
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            if self.wants_key or len(self.open) >= MAX_DEPTH:
                raise _broken(line, f"Keys are text, and values nest at most {MAX_DEPTH} deep")
            value: Any = {} if kind == "MappingStartEvent" else []
            self.open.append((value, self.place(value, line)))
        elif kind == "ScalarEvent" and self.wants_key:
            mapping, path = self.open[-1]
            if event.value in mapping:
                raise _broken(line, f"The key {event.value[:40]!r} is there twice")
            self.key = event.value
            self.lines[(*path, event.value)] = line
        elif kind == "ScalarEvent":
            self.place(event.value if event.style else _plain(event.value), line)

    @property
    def wants_key(self) -> bool:
        return bool(self.open) and isinstance(self.open[-1][0], dict) and self.key is None

    def place(self, value: Any, line: int) -> Path:
        if not self.open:
            if self.documents:
                raise _broken(line, "A second document starts here")
            self.documents.append(value)
            return ()
        parent, path = self.open[-1]
        if self.key is None:
            path = (*path, len(parent))
            parent.append(value)
        else:
            path, parent[self.key], self.key = (*path, self.key), value, None
        self.lines.setdefault(path, line)
        return path


def _plain(text: str) -> Any:
    return json.loads(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)
