import pytest

from apps.core.markdown import render


@pytest.mark.parametrize(
    "text",
    [
        "|a" * 600 + "\n" + "|-" * 600 + "\n" + "x\n" * 800,
        "[a]: https://example.org/" + "y" * 2000 + "\n\n" + "[a] " * 500,
    ],
    ids=["padded table", "repeated link"],
)
def test_a_small_message_cannot_make_a_huge_page(text):
    assert len(render(text)) < 5 * len(text)
