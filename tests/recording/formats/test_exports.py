import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import Invalid
from apps.recording.formats import exports, streams
from apps.recording.formats.conversation import Turn
from apps.recording.formats.exports import claude_code, markup, trees
from apps.recording.formats.exports.chat import Chat

texts = st.text('[]{}"\\,: é\n\u2028a', max_size=400)
values = st.recursive(
    st.none() | st.integers(-9, 9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(values, max_size=6), st.integers(0, 1100), st.booleans())
def test_a_stream_gives_each_value_wherever_it_resumes(items, padding, is_ascii):
    items = ["\\" * padding, *items, [[[[[[[[{"a": items}]]]]]]]]]
    data = json.dumps(items, ensure_ascii=is_ascii, indent=padding % 2 or None).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "WINDOW", 1030)
        found, stream = [], streams.over(data)
        assert stream.take(b"[")
        while not stream.take(b"]"):
            found.append(json.loads(stream.value()))
            stream = streams.Stream(stream.read, len(data), stream.offset)
        assert found == items
        with pytest.raises(streams.CutOff):
            streams.over(data[: padding % (len(data) - 1) + 1]).value()


@given(st.lists(st.integers(-1, 12), max_size=12), st.integers(-1, 12))
def test_each_message_of_any_tree_is_in_exactly_one_branch(parents, leaf):
    nodes = {
        str(n): trees.Node(str(parent), [Turn("user", "x", source_id=str(n))])
        for n, parent in enumerate(parents)
    }
    chat = Chat()
    trees.fill(chat, nodes, str(leaf))
    assert sorted(turn.source_id for turn in chat.every_turn()) == sorted(nodes)
    for run in (chat.turns, *(branch.turns for branch in chat.branches)):
        names = [turn.source_id for turn in run]
        assert [nodes[name].parent for name in names[1:]] == names[:-1]
    with suppress(KeyError):
        assert nodes[str(leaf)].turns[0] is chat.turns[-1]


def node(parent, role, text, time=None, **message):
    content = {"content_type": "text", "parts": [text]}
    message |= {"author": {"role": role}, "content": content, "create_time": time}
    return {"parent": parent, "message": message}


def test_without_a_current_node_the_newest_leaf_ends_a_deep_chat():
    mapping = {str(n): node(str(n - 1), "user", str(n), 1.7e9) for n in range(5000)}
    mapping = {"new": node("4999", "assistant", "new", 1.8e9), **mapping}
    mapping["old"] = node("4999", "assistant", "old", 1.75e9)
    chat = exports.read({"mapping": mapping, "current_node": "nowhere"})
    assert (len(chat.turns), chat.turns[-1].content) == (5001, "new")
    assert [(it.follows, it.turns[0].content) for it in chat.branches] == [("4999", "old")]


def test_chatgpts_markers_go_and_a_call_in_plain_text_is_not_visible():
    text = "\ue203Rye【3†source】\ue204 【注】\ue200cite\ue202turn0\ue201\ue200entity\ue202[\ue201."
    mapping = {
        "a": node(None, "assistant", "Bakes.", recipient="bio"),
        "b": node("a", "assistant", text),
    }
    chat = exports.read({"mapping": mapping})
    assert [(it.role, it.content) for it in chat.turns] == [
        ("tool", "Bakes."),
        ("assistant", "Rye 【注】."),
    ]
    assert [note.text for note in chat.notes] == ["Bakes."]


def test_an_attachment_without_text_leaves_a_placeholder():
    picture = node(None, "user", {"content_type": "image_asset_pointer", "asset_pointer": "x://f"})
    picture["message"]["metadata"] = {"attachments": [{"id": "f", "name": "crumb.png"}]}
    upload = {"sender": "human", "text": "", "content": [], "files": [{"file_name": "crumb.png"}]}
    legacy = {"history": {}, "messages": [{"role": "user", "files": [{"name": "crumb.png"}]}]}
    for record in ({"mapping": {"a": picture}}, {"chat_messages": [upload]}, legacy):
        assert [turn.content for turn in exports.read(record).turns] == ["[Attachment: crumb.png]"]


def test_open_webuis_tool_calls_are_not_visible():
    call = '<details type="tool_calls" name="add" arguments="[1, 2]" result="&quot;3&quot;">'
    message = {
        "role": "assistant",
        "content": f"{call}\n<summary>Ran</summary>\n</details>\nThree.",
    }
    chat = exports.read({"chat": {"messages": [message]}})
    assert [(it.kind, it.content) for it in chat.turns] == [
        ("tool_call", "add([1, 2])"),
        ("tool_result", '"3"'),
        ("text", "Three."),
    ]


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("Go on<system-reminder>a\nb</system-reminder>", ["Go on"]),
        ("[Request interrupted by user for tool use]", []),
        ("<ide_opened_file>a.py</ide_opened_file>", []),
        ("What is `<system-reminder>` for?", ["What is `<system-reminder>` for?"]),
    ],
)
def test_claude_code_shows_only_what_was_typed(content, typed):
    chat = claude_code.read([{"type": "user", "uuid": "u", "message": {"content": content}}])
    assert [turn.content for turn in chat.turns if turn.role == "user"] == typed


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>a <b>b</b>, &lt;c&gt;</p>\n<p>d<br>e</p><script>x</script>", "a b, <c>\n\nd\ne"),
        ("<ol><li><p>a</p><ul><li>b</li></ul></li><li>c</li></ol>", "1. a\n    - b\n2. c"),
        ("<pre><code>if a:\n  b\n</code></pre>ok", "```\nif a:\n  b\n```\n\nok"),
        (
            "<table><tr><th>a</th><th>b</th></tr><tr><td></td><td>2</td></tr></table>",
            "| a | b |\n| --- | --- |\n|  | 2 |",
        ),
        (
            '<h2>T</h2>See <a href="https://example.org">it</a>',
            "## T\n\nSee [it](https://example.org)",
        ),
    ],
)
def test_html_keeps_its_shape(page, text):
    assert markup.to_markdown(page) == text


def test_a_record_may_be_nested_as_deeply_as_any_json():
    assert streams.load(b"[" * 64 + b"]" * 64, [])
    with pytest.raises(Invalid, match="nested"):
        streams.load(b"[" * 64 + b"[1]" + b"]" * 64, [])
