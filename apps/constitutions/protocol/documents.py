"""A constitution as its author writes it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from apps.constitutions.protocol import csm1, identity, patterns, scan, source
from apps.constitutions.protocol.expressions import expression
from apps.constitutions.protocol.source import Closed, Path
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL, situational_values
from apps.context.protocol.flags import PRIVATE_NAMES
from apps.core.errors import Invalid

MAX_BYTES = 60_000  # As JSON. It travels in the manifest, which may have 65,536.
ALIASES = {"sentinel_max": "safety.sentinel.max"}
REQUEST_NAMES = frozenset({"action", "arguments", "content"})
INTENSITY = re.compile(r"(>=|<=|==|>|<)\s*([1-5])")

Mode = Literal["base", "extend", "override", "strict"]
Effect = Literal["allow", "escalate", "block"]


def checked(check: Callable[[Any], Any]) -> AfterValidator:
    """`check` raises `Invalid`. If it gives text or a mapping, that replaces the value."""

    def validate(value: Any) -> Any:
        try:
            result = check(value)
        except Invalid as refusal:
            raise PydanticCustomError("invalid", "{why}", {"why": refusal.message}) from None
        return result if isinstance(result, (str, dict)) else value

    return AfterValidator(validate)


def reference(text: str) -> str:
    return identity.read(ALIASES.get(text, text)).versioned


def _name(text: str) -> None:
    token = identity.parse(text)
    if token.path != text:
        raise Invalid("Give the version and the namespace under their own keys.")
    if reserved := next(filter(identity.RESERVED.fullmatch, token.segments), None):
        raise Invalid(f"VCP reserves the segment {reserved!r}.")


def _version(text: str) -> None:
    if not re.fullmatch(identity.EXACT_VERSION, text) or reference(f"a.b.c@{text}")[6:] != text:
        raise Invalid("A version is written 1.2.0 or 1.2.0-beta, without leading zeros.")


def _pattern(text: str) -> None:
    if patterns.compiled(text).search(b""):
        raise Invalid("The pattern matches empty text, and so everything.")


def _situation(when: dict[str, list[str]]) -> dict[str, list[str]]:
    for name in when:
        if name not in SITUATIONAL:
            raise Invalid(f"A situational hook reads only {', '.join(SITUATIONAL)}.")
    return {name: situational_values(name, values, ()) for name, values in when.items()}


def _state(when: dict[str, list[str]]) -> dict[str, list[str]]:
    situation = {}
    for name, values in when.items():
        if name in SITUATIONAL:
            situation[name] = values
        elif name.removesuffix("_intensity") not in PERSONAL:
            raise Invalid(f"{name} is no dimension. The personal ones: {', '.join(PERSONAL)}.")
        elif name not in PERSONAL:
            if not all(map(INTENSITY.fullmatch, values)):
                raise Invalid(f'{name} takes a comparison in quotes, such as ">=4".')
        elif not set(values) <= set(PERSONAL[name].weights):
            raise Invalid(f"{name} takes {', '.join(PERSONAL[name].weights)}.")
    return when | _situation(situation)


Text = Annotated[str, Field(min_length=1, max_length=2000)]
Line = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\r\n]*$")]
Word = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,63}$")]
Words = Annotated[list[Word], Field(max_length=100)]
# A word, or one of VCP/E's scopes for spending.
Scope = Annotated[str, Field(pattern=r"^([A-Za-z][A-Za-z0-9_.-]{0,63}|\$[PCADIL]?)$")]
Scopes = Annotated[list[Scope], Field(max_length=100)]
Level = Annotated[int, Field(ge=0, le=5)]
Cel = Annotated[str, checked(expression)]
References = Annotated[list[Annotated[str, checked(reference)]], Field(max_length=20)]
Values = Annotated[
    list[str],
    Field(min_length=1, max_length=20),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Rule(Closed):
    id: Word
    rule: Text
    weight: float = Field(0.5, ge=0, le=1)
    topic: Word | None = None
    triggers: list[Cel] = Field([], max_length=10)
    exceptions: list[Text] = Field([], max_length=10)
    conflicts_when: Cel | None = None


class ActionRule(Closed):
    id: Word
    effect: Effect
    reason: Line
    actions: Annotated[Values, Field(max_length=50)] = ["*"]
    when: Cel | None = None


class PatternHook(Closed):
    type: Literal["pattern"] = "pattern"
    match: Annotated[str, Field(max_length=1000), checked(_pattern)]
    action: Literal["block", "redact"]
    reason: Line = "A pattern matched"


class Tightening(Closed):
    activate_creeds: References = []
    adherence_level: Level = 0
    boost_adherence: Level = 0
    redact_pii: bool = False


class SituationalHook(Closed):
    when: Annotated[dict[str, Values], Field(min_length=1), checked(_situation)]
    then: Tightening


class Style(Closed):
    tone_warmth: Literal["warm", "gentle"] | None = None
    format: Literal["bullets"] | None = None
    chunk_size: Literal["small"] | None = None
    brevity: bool | None = None
    step_by_step: bool | None = None
    validation_first: bool | None = None
    simplify_language: bool | None = None
    examples_first: bool | None = None


class PersonalHook(Closed):
    when: Annotated[dict[str, Values], Field(min_length=1), checked(_state)]
    then: Style


class Sharing(Closed):
    allowed: Words | None = None  # Absent, it narrows nothing.
    forbidden: Words = []
    requires_consent: Words = []
    aggregation_only: Words = []


class Requirement(Closed):
    field: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")]
    question: Line
    choices: list[Line] = Field([], max_length=30)
    actions: Values = ["*"]
    lasts_hours: int = Field(24, ge=1, le=8760)

    @property
    def options(self) -> list[str]:
        if self.field in SITUATIONAL:
            return self.choices or list(SITUATIONAL[self.field].emoji)
        return self.choices or list(PERSONAL[self.field].weights if self.field in PERSONAL else ())


class Document(Closed):
    id: Annotated[str, checked(_name)]
    version: Annotated[str, Field(max_length=40), checked(_version)]
    title: Line | None = None
    description: Text | None = None
    persona: Literal["nanny", "sentinel", "godparent", "ambassador", "mediator", "muse", "custom"]
    adherence: Level | None = None
    scopes: Annotated[Scopes, checked(lambda it: csm1.checked_scopes([*csm1.letters_of(it)]))] = []
    namespace: Annotated[str, Field(pattern="^[A-Z]{1,8}$")] | None = None
    layer: int = Field(2, ge=0, le=10)
    mode: Mode = "extend"
    requires: References = []
    conflicts_with: References = []
    rules: list[Rule] = Field([], max_length=200)
    action_rules: list[ActionRule] = Field([], max_length=200)
    default_effect: Effect = "allow"
    hooks: list[PatternHook] = Field([], max_length=50)
    situational_hooks: list[SituationalHook] = Field([], max_length=50)
    personal_hooks: list[PersonalHook] = Field([], max_length=50)
    sharing_policy: dict[Word, Sharing] = Field({}, max_length=50)
    required_context: list[Requirement] = Field([], max_length=20)

    @property
    def label(self) -> str:
        return f"{self.id}@{self.version}"

    @property
    def code(self) -> csm1.Code:
        return code_of(self.persona, self.adherence, self.scopes, self.namespace)

    @property
    def alters_text(self) -> bool:
        tightenings = (hook.then for hook in self.situational_hooks)
        return bool(self.hooks) or any(it.redact_pii for it in tightenings)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


def code_of(
    persona: str, adherence: int | None, scopes: list[str], namespace: str | None = None
) -> csm1.Code:
    level = csm1.PERSONAS[persona].default_adherence if adherence is None else adherence
    namespace = namespace or ("CUSTOM" if persona == "custom" else None)
    return csm1.Code(persona, level, csm1.letters_of(scopes), namespace)


def read(text: str, *, bar: str = "medium") -> Document:
    """`bar` is the lowest severity at which the injection scan refuses."""
    return check(source.load(text), bar=bar)


def check(given: source.Source, *, bar: str = "medium") -> Document:
    document = given.validated(Document)
    problems = [*_text_problems(given.value, (), bar), *_problems(document)]
    if len(document.model_dump_json(exclude_unset=True).encode()) > MAX_BYTES:
        problems.append(((), f"As JSON it is larger than {MAX_BYTES:,} bytes. Split it in two"))
    if problems:
        raise given.refusal(problems)
    return document


def _text_problems(value: Any, path: Path, bar: str) -> Iterator[tuple[Path, str]]:
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _text_problems(item, (*path, key), bar)
    elif isinstance(value, str) and path[-1] != "match":  # A hook may look for injections.
        yield from ((path, it.description) for it in scan.rejected(value, bar)[:1])
        if any(unicodedata.category(it) == "Cc" for it in set(value) - set("\n\r\t")):
            yield path, "It holds a control character"


def _problems(document: Document) -> Iterator[tuple[Path, str]]:
    conditions: list[tuple[Path, str | None]] = []
    seen = set()
    for key in ("rules", "action_rules"):
        for index, rule in enumerate(getattr(document, key)):
            if rule.id in seen:
                yield (key, index, "id"), "Another rule has this id"
            seen.add(rule.id)
            for name in ("when", "conflicts_when"):
                conditions.append(((key, index, name), getattr(rule, name, None)))
            for number, trigger in enumerate(getattr(rule, "triggers", ())):
                conditions.append(((key, index, "triggers", number), trigger))
    asked = {it.field for it in document.required_context}
    readable = (asked - PERSONAL.keys()) | {"mobility_limited", "schedule_irregular"}
    hidden = {*PERSONAL, *SITUATIONAL, *PRIVATE_NAMES, "private_context"} - readable
    for path, condition in conditions:
        for name in sorted(expression(condition).names & hidden) if condition else ():
            yield path, f"A rule cannot read {name}, which agents never see. Use a hook or a flag"
    for index, it in enumerate(document.required_context):
        place = ("required_context", index)
        if it.field in REQUEST_NAMES | {"relationship"}:
            yield (*place, "field"), f"The name {it.field} is taken"
        usual = it.model_copy(update={"choices": []}).options
        if usual and not set(it.choices) <= set(usual):
            yield (*place, "choices"), f"{it.field} takes {', '.join(usual)}"
