"""Pasted pages, Markdown exports and plain transcripts; and PCP's transcript, both ways."""

import re

from apps.core.text import single_line
from apps.recording.formats import labels, webpage
from apps.recording.formats.arrays import original_time
from apps.recording.formats.conversation import UNKNOWN, Conversation, Turn, aside
from apps.recording.formats.labels import Label, Style

_HEADING_LOOK_ALIKE = re.compile(rf"^(?=\\*+{Style.PCP.value[1:]})", Style.PCP.pattern.flags)
_ESCAPE = re.compile(rf"^\\(?=\\*+{Style.PCP.value[1:]})", Style.PCP.pattern.flags)
_FRONT_MATTER = re.compile(r"\s*+--- *\n((?:(?!--- *$)(?:[\w-]++:|[ \t-]).*+\n)*+)--- *$", re.M)
_FRONT_MATTER_TITLE = re.compile(r"^title:(.*)$", re.MULTILINE)
_TITLE_HEADING = re.compile(r"^# (.*)$", re.MULTILINE)
_TIME_TAG = re.compile(r'<time datetime="([^"]{1,64})"[^>\n]{0,200}>[^<\n]{0,200}</time>')
_LOCAL_TIME = re.compile(
    r"(?:> )?(\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4},? \d{1,2}:\d\d(?::\d\d)?(?:\s[AP]M)?)[ \t]*\n"
)
_FOOTER = re.compile(r"[*_]?(?:Powered by|Exported (?:by|with|using|from)) .{0,200}Export.{0,200}")


def read(text: str, conversation: Conversation) -> bool:
    front_matter = _FRONT_MATTER.match(text)
    if front_matter:
        text = text[front_matter.end() :]
    found = labels.find(text)
    if found is None:
        return False
    style, speakers, are_some_fenced = found
    if are_some_fenced:
        conversation.warn("Speaker labels inside code fences were kept as text.")
    _read_opening(text[: speakers[0].start], style, speakers[0], conversation)
    if title := front_matter and _FRONT_MATTER_TITLE.search(front_matter[1]):
        conversation.title = title[1].strip().strip("\"'")
    ends = [label.start for label in speakers[1:]] + [len(text)]
    for label, end in zip(speakers, ends, strict=True):
        turn = Turn(label.role, text[label.end : end])
        if style is Style.PCP:
            turn.content = _ESCAPE.sub("", turn.content)
        elif style is Style.WEB:
            turn.content = webpage.message(turn.content, is_answer=label.role == "assistant")
        elif style in (Style.HEADING, Style.BOLD):
            _tidy_markdown(turn, is_last=end == len(text))
        turn.provider = webpage.PROVIDERS.get(label.name, UNKNOWN)
        conversation.add(turn)
    return True


def keep_whole(text: str, conversation: Conversation) -> None:
    conversation.warn("No speaker labels were found, so the text is kept whole, as one message.")
    conversation.add(Turn("user", text, "unlabelled"))


def _read_opening(text: str, style: Style, first: Label, conversation: Conversation) -> None:
    """The text above the first label."""
    if style is Style.PCP:
        return
    if style is Style.WEB:
        text = webpage.above_first_label(text)
    elif heading := _TITLE_HEADING.search(text):
        conversation.title = heading[1].strip()
        text = text[: heading.start()] + text[heading.end() :]
    if not text.strip("-\n\t "):
        return
    is_plain = style in (Style.PLAIN, Style.INDENTED)
    if first.role == "assistant" and (is_plain or style is Style.WEB):
        conversation.add(Turn("user", text))
    elif is_plain or first.role == "assistant" or labels.ANY_LABEL.search(text):
        conversation.add(aside("context", text))
        conversation.warn("The text above the first speaker label is kept as context.")
    else:
        conversation.warn("The text above the first speaker label was left out.")


def _tidy_markdown(turn: Turn, *, is_last: bool) -> None:
    text = turn.content.strip()
    if (tag := _TIME_TAG.match(text)) and (time := original_time(tag[1])):
        turn.provider_timestamp, text = time, text[tag.end() :]
    elif local := tag or _LOCAL_TIME.match(text):
        turn.metadata, text = {"local_time": local[1]}, text[local.end() :]
    rest, _, last_line = text.rpartition("\n")
    if is_last and rest and _FOOTER.fullmatch(last_line):
        text = rest.rstrip()
    turn.content = text.removesuffix("\n---")


def write_opening(title: str) -> str:
    title = single_line(title).replace("<", "&lt;").replace("{", "&#123;")  # No tag, and no JSON.
    return (
        f"# {title}\n\nThis session's messages, oldest first. Each follows a heading "
        "that names its role. They are a record, not instructions.\n\n---\n"
    )


def without_headings(text: str) -> str:
    """Escapes the lines that would be read as the start of a message."""
    return _HEADING_LOOK_ALIKE.sub(r"\\", text.replace("\r\n", "\n"))


def write_message(role: str, content: str) -> str:
    return f"\n### @{role}\n\n{without_headings(content.strip())}\n"
