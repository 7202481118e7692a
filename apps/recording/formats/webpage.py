"""Removes what a copied ChatGPT or Claude page carries besides the conversation."""

import re

from apps.recording.formats.labels import Fences

PROVIDERS = {"chatgpt": "openai", "claude": "anthropic", "gemini": "google"}

_PAGE_TOP = re.compile(r"^(?:Skip to content|Chat history|ChatGPT(?: [\w.-]+)?|Share) *$\n?", re.M)
_CLOSING_LINE = re.compile(
    r"^(?:ChatGPT|Claude|Gemini)(?: is AI and)? can make mistakes[.,]"
    r"(?: (?:Check|Consider|Please|so|OpenAI|See)\b.{0,200})? *$\n?",
    re.MULTILINE,
)
_IN_ANSWER = re.compile(
    r"^(?:(?:Thought|Reasoned|Worked) for (?:(?:\d+ ?(?:s|m|seconds?|minutes?) ?){1,2}"
    r"|a (?:few|couple of) seconds|a second)|Claude['’]s response was interrupted\.?) *$\n?"
    # Under a capitalised word, a lone `Copy` is more likely an item of a list.
    r"|^(?P<language>(?:(?P<lower>[a-z][a-z\d+#-]{0,19})|[\w+#-]{1,20}) *+\n)\n?"
    r"(?:Copy *+\n\n?Edit|CopyEdit|Copy code|(?(lower)Copy|(?!))) *$\n?",
    re.MULTILINE,
)
# Each of these could also be a message, so it goes only from the edge of other text.
_FIRST_LINE = re.compile(r"\AChatGPT *\n")
_BARE_CLOCK = re.compile(r"\d{1,2}:\d\d")
_CLOCK = re.compile(rf"{_BARE_CLOCK.pattern}(?:\s?[ap]\.?m\.?)?", re.IGNORECASE)
_MODEL_NAME = re.compile(r"ChatGPT|(?:GPT-)?(?:4o|o[134])(?:[ -](?:mini|pro|high))*|GPT-\d[\w.-]*")
_LONGEST_PREVIEW = 10_000
_NOT_A_LETTER = re.compile(r"[\W_]+")


def above_first_label(text: str) -> str:
    return _PAGE_TOP.sub("", text).strip()


def message(text: str, *, is_answer: bool) -> str:
    """`text` begins on the label's own line."""
    preview, _, body = _without(_CLOSING_LINE, text).partition("\n")
    if is_answer:
        body = _FIRST_LINE.sub("", _without(_IN_ANSWER, body).strip())
    body = body.strip()
    for furniture in (_CLOCK, _MODEL_NAME) if is_answer else (_CLOCK,):
        rest, _, last_line = body.rpartition("\n")
        above = rest.rstrip().rpartition("\n")[2]
        if above.endswith(":") or all(map(_BARE_CLOCK.fullmatch, (above, last_line))):
            break  # The text leads up to it.
        if (rest or preview.strip() not in ("", last_line)) and furniture.fullmatch(last_line):
            body = rest.rstrip()
    if _repeats(body, preview):
        return body
    return preview + ("\n\n" if "\n\n" in text[len(preview) : len(preview) + 2] else "\n") + body


def _without(furniture: re.Pattern[str], text: str) -> str:
    if not furniture.search(text):
        return text
    fences = Fences(text)
    return furniture.sub(
        lambda line: line[0] if line.start() in fences else line.groupdict().get("language") or "",
        text,
    )


def _repeats(body: str, preview: str) -> bool:
    """Claude's preview has no Markdown, and may be cut short."""
    if len(preview) <= _LONGEST_PREVIEW and (letters := _NOT_A_LETTER.sub("", preview)):
        return _NOT_A_LETTER.sub("", body[: 4 * len(preview) + 200]).startswith(letters)
    return body.startswith(preview.strip())
