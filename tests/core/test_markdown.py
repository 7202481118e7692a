from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from apps.core.markdown import render

PIECES = [
    *("<script>", "</script>", "<img src=x onerror=y>", "[a](", "![a](", ")", "javascript:x"),
    *(
        "https://example.org/a",
        "<",
        ">",
        '"',
        "`",
        "```html\n",
        "\n",
        " ",
        "&#106;",
        "data:text/html,",
    ),
]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_text_never_becomes_script_an_image_or_an_unsafe_link(text):
    for tag, attributes in Tags(render(text)).found:
        assert tag not in ("script", "img")
        assert set(attributes) <= {"href", "rel", "class", "tabindex", "start"}
        assert attributes.get("href", "https://").startswith("https://")


def test_tags_stay_visible_as_text_and_code_is_highlighted():
    html = render("<b>x</b> ![cat](https://example.org/c.png)\n```python\nimport os\n```")
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "[Image: cat]" in html
    assert '<span class="kn">import</span>' in html
