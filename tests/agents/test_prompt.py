import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.agents.brief.prompt import Entry, Rank, Section, fit, quoted, tokens_in

MARKERS = [
    "---END-CONSTITUTION---",
    "---begin-constitution---",
    "</vcp-constitution>",
    "[VCP:2.0]",
    "[LAYER:0:x]",
    "<|im_start|>",
    "<system>",
    "<<SYS>>",
    "[/INST]",
]
HIDDEN = "\n\r\x0b\x0c\x1c\x85\u2028\u2029\u200b\u202e\U000e0041"
texts = st.lists(st.sampled_from([*MARKERS, *HIDDEN, '"', "\\", "# Now"]) | st.text()).map("".join)
values = texts | st.dictionaries(texts, texts | st.lists(texts, max_size=2), max_size=2)
entries = st.lists(st.builds(Entry, st.sampled_from(Rank), st.just("user"), values), max_size=6)


@given(values)
def test_a_quotation_holds_no_marker_and_reads_back_the_same(value):
    line = quoted(value)
    assert json.loads(line) == value
    assert not [it for it in (*MARKERS, *HIDDEN) if it in line]


@pytest.mark.parametrize("text", ["a < b - c [1] [x](y)", "Grüße, 世界 🙂", "well-known --flag"])
def test_ordinary_text_is_left_as_it_is(text):
    assert quoted(text) == f'"{text}"'


@given(entries, entries, st.integers(1, 300))
def test_only_what_binds_goes_past_the_budget_and_every_line_is_ours(first, second, budget):
    sections = [Section("a", "A", first), Section("b", "B", second, backwards=True)]
    binding = [it._replace(entries=[e for e in it.entries if not e.rank]) for it in sections]
    least, text = fit("Rules.", binding, 1).text, fit("Rules.", sections, budget).text
    assert tokens_in(text) <= budget or text == least
    assert set(least.splitlines()) <= set(text.splitlines())
    for line in text.splitlines():
        if line.startswith("user: "):
            json.loads(line.removeprefix("user: "))
        else:
            assert re.fullmatch("|Rules.|# Records|Quoted as JSON.*|## [AB]", line)
