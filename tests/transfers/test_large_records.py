import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import Refusal
from apps.recording.formats import large, streams
from apps.recording.services import portions
from apps.transfers.importing.kinds import reading, text
from tests.transfers.importing import chatgpt, imported, said

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text('a"\\[{,é😀', max_size=6),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab]", max_size=2), inner),
    max_leaves=15,
)


def load(data):
    with patch.object(large, "PIECE_BYTES", 12):
        return large.load(streams.over(data.encode()), [])


@given(VALUES, st.sampled_from([None, 1]))
def test_a_value_is_the_same_in_pieces_and_a_cut_one_is_refused(value, indent):
    data = json.dumps([value], indent=indent)
    assert load(data) == [value]
    with pytest.raises(Refusal):
        load(data[:-1])


@pytest.mark.parametrize(
    ("data", "cause"),
    [("[" * 65 + "]" * 65, "nested"), ("[" * 999, "nested"), ('{[1]: "and so on"}', "a key")],
)
def test_a_bad_one_is_named(data, cause):
    with pytest.raises(Refusal, match=cause):
        load(data)


def test_pictures_copies_and_search_results_do_not_count_against_the_limit(owner, monkeypatch):
    monkeypatch.setattr(reading, "PARSED_AT_ONCE", 1000)
    monkeypatch.setattr(large, "PIECE_BYTES", 30_000)
    monkeypatch.setattr(large, "MAX_HELD", 20_000)
    picture = {"type": "image", "url": "data:image/png;base64," + "A" * 40_000}
    message = {"role": "user", "content": "x" * 12_000, "files": [picture]}
    webui = {"chat": {"history": {"messages": {"1": message}}, "messages": [message]}}
    searched = chatgpt(["Q"])
    (node,) = searched["mapping"].values()
    node["message"]["metadata"] = {"search_result_groups": ["y" * 21_000]}
    report = imported(owner, [chatgpt(["z" * 21_000], id=2), webui, searched])
    assert [said(owner, it) for it in report["sessions"]] == [[message["content"]], ["Q"]]
    assert "limit for one conversation" in report["failures"][0]["reason"]


def test_a_text_with_emoji_has_a_lower_limit(owner, monkeypatch):
    monkeypatch.setattr(text, "MAX_RECORD", 50)
    assert imported(owner, "User: Qé\nAssistant: A")["status"] == "done"
    for content in ("User: Q😀\nAssistant: A", [{"role": "user", "content": "😀"}]):
        assert "with emoji" in imported(owner, content)["error"]


def test_an_archives_message_has_the_same_limit_with_its_attachments(owner, monkeypatch):
    monkeypatch.setattr(portions, "MAX_MESSAGE_BYTES", 500)
    given = [{"content": "x" * 500}, {"content": "x", "metadata": {"a": "x" * 500}}, {}]
    rows = [
        {"id": f"msg_{n}", "sessionId": "ses_1", "ordinal": n, "role": "user", "content": "Q", **it}
        for n, it in enumerate(given, 1)
    ]
    export = {"export_version": "0.1", "sessions": [{"id": "ses_1"}], "messages": rows}
    report = imported(owner, export)
    assert said(owner, report["sessions"][0]) == ["Q"]
    assert ["larger than" in it["reason"] for it in report["failures"]] == [True, True]
