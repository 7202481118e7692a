"""Triggers and conditions in CEL, held to the part of it that runs in linear time."""

import re
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from apps.constitutions.protocol import patterns
from apps.core.errors import Invalid

MAX_LENGTH = 500
MAX_NESTING = 12
FUNCTIONS = ("size", "contains", "startsWith", "endsWith", "matches", "int", "double", "string")

_STRING = r"""[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LOOP = re.compile(r"\.\s*(all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w*)\s*,?")
_MATCHES = re.compile(r"\bmatches\s*\(\s*('_*')?\s*(\))?")


@cache
def _cel() -> Any:
    """Only the extension: its package also imports a command line, which takes 25 MB."""
    package: Any = find_spec("cel")
    spec: Any = PathFinder.find_spec("cel.cel", package.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Expression:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise Invalid(f"An expression has at most {MAX_LENGTH} characters.")
        source = re.sub(f"({_STRING})|([=!]=)=", lambda it: it[1] or it[2], source)
        # The same length, with nothing inside its strings.
        bare = re.sub(_STRING, lambda it: "'" + "_" * (len(it[0]) - 2) + "'", source)
        if "//" in bare or "''" in re.sub("'(_*)'", r"'\1_'", bare):
            raise Invalid("An expression holds no comments and no triple quotes.")
        closings = _closings(bare)
        program = _compile(source)
        for name in program.functions():
            if name[0].isalpha() and name not in FUNCTIONS:
                raise Invalid(f"There is no function {name}. Use {', '.join(FUNCTIONS)} or has.")
        self.names = frozenset(program.variables()) - _loop_names(source, bare, closings)
        self._program = _compile(_with_re2(source, bare))

    def holds(self, facts: "Facts") -> bool | None:
        """`None` when it cannot be told: a value is missing, or of the wrong type."""
        try:
            if not self.names <= facts.given:
                facts.give(self.names)
            result = self._program.execute(facts.context)
        except Exception:  # CEL's errors arrive as a dozen of Python's.
            return None
        return result if isinstance(result, bool) else None


expression = lru_cache(maxsize=4096)(Expression)


class Facts:
    """What expressions may read. A value is converted once, when it is first needed."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.given: set[str] = set()

    @cached_property
    def context(self) -> Any:
        context = _cel().Context()
        context.add_function("re2", _search)
        return context

    def give(self, names: frozenset[str]) -> None:
        for name in (names - self.given) & self.values.keys():
            self.context.add_variable(name, self.values[name])
        self.given |= names


def _search(text: str, pattern: str) -> bool:
    return patterns.compiled(pattern).search(text.encode()) is not None


def _compile(source: str) -> Any:
    try:
        return _cel().compile(source)
    except ValueError as error:
        found = re.search(
            r"<input>:\d+:(\d+): (?:Syntax error: )?(.*?)(?: expecting|$)", str(error), re.M
        )
        cause = f" at character {found[1]}: {found[2][:80]}" if found else ""
        raise Invalid(f"The expression is not CEL{cause}.") from None


def _closings(bare: str) -> dict[int, int]:
    closings, opened = {}, []
    for index, character in enumerate(bare):
        if character in "([{":
            opened.append(index)
        elif character in ")]}" and opened:
            closings[opened.pop()] = index
        if len(opened) > MAX_NESTING:
            raise Invalid(f"An expression nests at most {MAX_NESTING} brackets deep.")
    return closings


def _loop_names(source: str, bare: str, closings: dict[int, int]) -> set[str]:
    """A loop's test reads only its own item, so its cost is that of one pass over the list."""
    names, outside = set(), source
    for loop in _LOOP.finditer(bare):
        end = closings[bare.index("(", loop.start())]
        if loop[1] not in ("all", "exists") or _LOOP.search(bare, loop.end(), end):
            raise Invalid("The only loops are `all` and `exists`, and none may hold another.")
        if set(_compile(source[loop.end() : end]).variables()) - {loop[2]}:
            raise Invalid(f"The test inside `{loop[1]}` may read only `{loop[2]}`.")
        names.add(loop[2])
        outside = outside[: loop.start()] + " " * (end + 1 - loop.start()) + outside[end + 1 :]
    return names - set(_compile(outside).variables()) if names else names


def _with_re2(source: str, bare: str) -> str:
    """CEL's own `matches` would compile its pattern again at every call, whatever its size."""
    for call in _MATCHES.finditer(bare):
        if not (call[1] and call[2] and bare[: call.start()].rstrip().endswith(".")):
            raise Invalid("`matches` takes one pattern in quotes: content.matches('^a+$').")
        patterns.compiled(_compile(source[call.start(1) : call.end(1)]).execute())
        source = f"{source[: call.start()]}re2    {source[call.start() + len('matches') :]}"
    return source
