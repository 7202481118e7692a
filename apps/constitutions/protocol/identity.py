"""VCP/I: the names of constitutions, `path[@version][:NAMESPACE]`."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from apps.core.errors import Invalid

MAX_LENGTH = 256
EXACT_VERSION = r"([0-9]{1,5})\.([0-9]{1,5})\.([0-9]{1,5})(?:-([a-zA-Z0-9.-]+))?"
HOST = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"
RESERVED = re.compile(
    "system|admin|root|internal|private|public|null|undefined|true|false|none|void|api|test|debug"
    "|staging|production|default|vcp|uvc|csm|bundle|manifest|creed"
)
_CORE = re.compile(
    "family|work|education|health|finance|legal|safety|privacy|accessibility|environment"
)
_PARTS = re.compile(r"([^@:]*)(?:@([^:]*))?(?::(.*))?", re.DOTALL)


class Token(NamedTuple):
    segments: tuple[str, ...]
    version: str | None = None
    namespace: str | None = None

    def __str__(self) -> str:
        return self.versioned + (f":{self.namespace}" if self.namespace else "")

    @property
    def path(self) -> str:
        return ".".join(self.segments)

    @property
    def versioned(self) -> str:
        return self.path + (f"@{self.version}" if self.version else "")

    @property
    def tier(self) -> str:
        domain = self.segments[0]
        if _CORE.fullmatch(domain):
            return "core"
        return {"company": "organisation", "user": "personal"}.get(
            domain.partition("-")[0], "community"
        )

    @property
    def parent(self) -> "Token | None":
        return Token(self.segments[:-1]) if len(self.segments) > 3 else None

    def uri(self, issuer: str) -> str:
        return f"creed://{issuer}/{self.versioned}"

    def is_ancestor_of(self, other: "Token") -> bool:
        return other.path.startswith(f"{self.path}.")

    def matches(self, pattern: str) -> bool:
        """`*` is one segment, and `**` any number."""
        reached, count = {0}, len(self.segments)
        for part in pattern.split("."):
            if part == "**":
                reached = set(range(min(reached, default=count + 1), count + 1))
            else:
                reached = {n + 1 for n in reached if n < count and part in ("*", self.segments[n])}
        return count in reached

    def parts(self) -> dict[str, Any]:
        return {
            "canonical": str(self),
            "segments": list(self.segments),
            "domain": self.segments[0],
            "approach": self.segments[-2],
            "role": self.segments[-1],
            "version": self.version,
            "namespace": self.namespace,
            "tier": self.tier,
        }


def parse(text: str) -> Token:
    """Strict. `read` forgives what canonicalisation forgives."""
    path, version, namespace = _split(text)
    segments = tuple(path.split("."))
    if not 3 <= len(segments) <= 10:
        raise Invalid("A token has 3 to 10 segments, joined by dots: family.safe.guide.")
    for segment in segments:
        if not re.fullmatch("[a-z][a-z0-9-]{0,31}", segment):
            raise Invalid(
                f"The segment {segment[:40]!r} is not a small letter followed by at most 31 "
                "small letters, digits and hyphens."
            )
    if version is not None and not re.fullmatch(rf"[\^~]?{EXACT_VERSION}|latest|canary", version):
        raise Invalid("A version is written 1.2.0, ^1.2.0, ~1.2.0, latest or canary.")
    if namespace is not None and not re.fullmatch("[A-Z][A-Z0-9]{0,31}", namespace):
        raise Invalid("A namespace is a capital followed by at most 31 capitals and digits.")
    return Token(segments, version, namespace)


def read(text: str) -> Token:
    """A token in any spelling, or a `creed://` or `vcp://` URI."""
    text = "".join(unicodedata.normalize("NFKC", text[: 4 * MAX_LENGTH]).split())
    if uri := re.fullmatch(rf"(?:creed://{HOST}/|vcp://)([^:]*)", text, re.IGNORECASE):
        text = uri[1].replace("/", ".")
    path, version, namespace = _split(text)
    text = ".".join(filter(None, path.lower().split(".")))
    if version is not None:
        numbers, dash, label = version.lower().partition("-")
        text += "@" + re.sub(r"(?<![0-9])0+(?=[0-9])", "", numbers) + dash + label
    return parse(text if namespace is None else f"{text}:{namespace.upper()}")


def _split(text: str) -> tuple[Any, ...]:
    found = _PARTS.fullmatch(text)
    if not found or len(text) > MAX_LENGTH:
        raise Invalid(f"A token has at most {MAX_LENGTH} characters.")
    return found.groups()


def precedence(version: str) -> tuple[Any, ...]:
    """Sorts as Semantic Versioning does."""
    numbers, _, label = version.partition("-")
    words = [(0, int(it), "") if it.isdecimal() else (1, 0, it) for it in label.split(".")]
    return (*map(int, numbers.split(".")), not label, words)


def resolve(wanted: str | None, versions: Iterable[str]) -> str | None:
    """The newest in range. Only `canary`, or its own number, gives a pre-release."""

    def fits(version: str) -> bool:
        if wanted == "canary" or version == (wanted or "").lstrip("^~"):
            return True
        if "-" in version or wanted is None or wanted == "latest":
            return "-" not in version
        shared = {"^": 1, "~": 2}.get(wanted[0])
        ours, least = precedence(version), precedence(wanted.lstrip("^~"))
        return bool(shared) and ours[:shared] == least[:shared] and ours >= least

    return max(filter(fits, versions), key=precedence, default=None)
