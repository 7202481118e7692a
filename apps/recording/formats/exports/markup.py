"""An answer's HTML as text. Lists, tables, links and code keep their shape, in Markdown."""

import re
from html.parser import HTMLParser

BLOCKS = frozenset(["p", "div", "blockquote", "table", "hr", "section"])
HEADINGS = frozenset(f"h{level}" for level in range(1, 7))
UNSEEN = ("script", "style")
MAX_INDENT = 8

_SPACES = re.compile(r"[ \t\r\n]+")


def to_markdown(page: str) -> str:
    writer = _Writer()
    writer.feed(page)
    writer.close()
    return "".join(writer.pieces).strip()


class _Writer(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.gap = ""  # White space that is written only if more text follows.
        self.is_after_mark = False
        self.lists: list[int | None] = []  # The last number of each ordered one.
        self.inside = ""
        self.link = ""
        self.cells = self.rows = 0

    def write(self, text: str, *, is_mark: bool = False) -> None:
        self.pieces += [self.gap, text]
        self.gap, self.is_after_mark = "", is_mark

    def leave(self, gap: str) -> None:
        if not self.is_after_mark:
            self.gap = max(self.gap, gap, key=lambda it: (it.count("\n"), len(it)))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in BLOCKS:
            self.leave("\n\n")
            self.rows = 0 if tag == "table" else self.rows
        elif tag in HEADINGS:
            self.leave("\n\n")
            self.write(f"{'#' * int(tag[1])} ", is_mark=True)
        elif tag in ("ul", "ol"):
            self.leave("\n" if self.lists else "\n\n")
            self.lists.append(0 if tag == "ol" else None)
        elif tag == "li":
            self.start_item()
        elif tag in ("br", "tr"):
            self.leave("\n")
        elif tag in ("td", "th"):
            self.write(" | " if self.cells else "| ", is_mark=True)
            self.cells += 1
        elif tag == "pre":
            self.leave("\n\n")
            self.write("```\n")
        elif tag == "code" and not self.inside:
            self.write("`")
        elif tag == "a" and (url := dict(attrs).get("href") or "").startswith("http"):
            self.link = url
            self.write("[")
        if tag in ("pre", *UNSEEN):
            self.inside = tag

    def start_item(self) -> None:
        self.is_after_mark, mark = False, "- "
        if self.lists and (number := self.lists[-1]) is not None:
            self.lists[-1], mark = number + 1, f"{number + 1}. "
        self.leave("\n")
        self.write("    " * min(len(self.lists) - 1, MAX_INDENT) + mark, is_mark=True)

    def handle_endtag(self, tag: str) -> None:
        if tag == self.inside:
            self.inside = ""
            if tag == "pre":
                self.write("```" if self.pieces[-1].endswith("\n") else "\n```")
        if tag in ("ul", "ol") and self.lists:
            self.lists.pop()
        if tag == "tr":
            self.gap = ""
            self.write(" |" if self.rows else f" |\n|{' --- |' * self.cells}")
            self.cells, self.rows = 0, self.rows + 1
        elif tag == "code" and not self.inside:
            self.write("`")
        elif tag == "a" and self.link:
            self.write(f"]({self.link})")
            self.link = ""
        elif (tag in BLOCKS or tag in HEADINGS or tag in ("ul", "ol", "pre")) and not self.cells:
            self.leave("\n" if self.lists else "\n\n")

    def handle_data(self, data: str) -> None:
        if self.inside == "pre":
            self.write(data)
        elif not self.inside:
            text = _SPACES.sub(" ", data)
            if text.startswith(" "):
                self.leave(" ")
            if text.strip(" "):
                self.write(text.strip(" "))
                self.gap = " " if text.endswith(" ") else ""
