"""Markdown as safe HTML. Tags in it stay text, and no image is ever loaded."""

from functools import lru_cache
from typing import Any

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

# Pygments is made of backtracking patterns, so it gets only blocks of a size that people read.
MAX_HIGHLIGHTED = 5000

_FORMATTER = HtmlFormatter(nowrap=True)
_CLEANER = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "blockquote", "ul", "ol", "li", "pre", "code", "span", "a"),
        *("strong", "em", "s", "table", "thead", "tbody", "tr", "th", "td"),
        *("h1", "h2", "h3", "h4", "h5", "h6"),
    },
    attributes={"a": {"href"}, "span": {"class"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    # What scrolls sideways must be reachable by keyboard.
    set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
)


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _highlight(code: str, language: str, _attributes: str) -> str:
    lexer = _lexer(language) if language and len(code) <= MAX_HIGHLIGHTED else None
    return highlight(code, lexer, _FORMATTER) if lexer else ""


def _image_as_link(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
    image = tokens[index]
    return f'<a href="{escape(image.attrGet("src"))}">[Image: {escape(image.content)}]</a>'


@lru_cache
def _parser(*, tables: bool) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "highlight": _highlight, "maxNesting": 20})
    parser.add_render_rule("image", _image_as_link)
    # A link definition is hidden from the reader, and each use of it copies its whole address.
    return parser.disable(["reference"] if tables else ["reference", "table"])


def render(text: str) -> SafeString:
    # Short rows are padded to the header's width, so a small text could make a huge table.
    lines = text.split("\n")
    most_cells = len(lines) * max(line.count("|") for line in lines)
    return mark_safe(_CLEANER.clean(_parser(tables=most_cells <= 2 * len(text)).render(text)))
