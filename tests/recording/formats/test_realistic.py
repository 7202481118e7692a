"""Pastes and arrays as people and SDKs write them, and texts that once cost too much."""

import json

import pytest

from apps.core.errors import Invalid, TooLarge
from apps.recording.formats import parse
from tests.recording.formats.test_parse import PAIR, read
from tests.recording.formats.test_samples import PASTES, SAMPLES

CODE = "Try:\n```python\nx = 1\n```"
LAYOUTS = {
    "page": ("You said:\n", "ChatGPT said:\n"),
    "headings": ("#### You:\n", "#### ChatGPT:\n"),
    "bold": ("**User:** ", "**Assistant:** "),
    "plain": ("User: ", "Assistant: "),
}


def written(layout, *texts):
    return "\n\n".join(LAYOUTS[layout][n % 2] + text for n, text in enumerate(texts))


def texts(text):
    return [content for _, content in read(text)]


def kinds(value):
    return [(turn.role, turn.kind, turn.content) for turn in parse(json.dumps(value)).turns]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "question",
    [
        "Why does this fail? ```js\nrun()\n```",
        "Why does this fail?\n```\nrun()```",
        "Why? ```\nrun()```",
        "Steps:\n1. ```sh\n   make\n   ```\n2. Wait",
        "Steps:\n- ```\n  User: make\n  ```",
        "What follows ```",
        "Nested:\n````md\n```\nrun()```\n```\n````",
    ],
)
def test_a_carelessly_typed_fence_swallows_no_turn(layout, question):
    chat = [question, CODE, "Thanks", CODE]
    assert texts(written(layout, *chat)) == chat


def test_labels_that_a_fence_hides_are_reported():
    cut_off = written("plain", "Q", "See:\n```python\nx =", "Go on", CODE)
    assert "inside code fences" in parse(cut_off).warnings[0]
    assert not parse(written("plain", "Q", CODE)).warnings


@pytest.mark.parametrize(
    ("layout", "answer"),
    [
        ("headings", "Call it so.\n\n### Response\n\n200 OK\n\n## System\n\nLinux"),
        ("page", "Let me check.\nYou said: two eggs.\nSo double it."),
        ("page", "The menu has:\nCut\nCopy\nPaste"),
        ("page", "The train leaves at:\n10:30"),
        ("page", "Free slots\n9:00\n10:30"),
        ("page", "I would pick:\nGPT-4o"),
    ],
)
def test_an_answer_keeps_lines_that_look_like_labels_or_furniture(layout, answer):
    assert texts(written(layout, "Q", answer, "Thanks")) == ["Q", answer, "Thanks"]


def test_a_title_that_names_the_assistant_is_no_speaker():
    conversation = parse("# Claude\n\n## User\nQ\n## Claude\nA")
    assert (conversation.title, len(conversation.turns)) == ("Claude", 2)


@pytest.mark.parametrize("name", PASTES)
def test_line_endings_change_nothing(name):
    text = (SAMPLES / name).read_text()
    assert read(text.replace("\n", "\r")) == read(text)


@pytest.mark.parametrize("name", ["paste-chatgpt.txt", "paste-claude.txt"])
def test_furniture_goes_though_spaces_follow_it(name):
    text = (SAMPLES / name).read_text()
    spaced = texts(text.replace("\n", " \n"))
    assert [it.split() for it in spaced] == [it.split() for it in texts(text)]


def both(shape):
    return [shape("user", "Q"), shape("assistant", "A")]


@pytest.mark.parametrize(
    "value",
    [
        {"input": "Q", "output": "A"},
        [{"type": "human", "content": "Q"}, {"type": "ai", "content": "A"}],
        both(lambda role, text: {"message": {"role": role, "content": text}}),
        both(lambda role, text: {"role": role, "content": [{"text": text}]}),
        both(lambda role, text: {"role": role, "parts": [{"text": text}]}),
        both(lambda role, text: {"role": role, "content": "", "parts": [{"text": text}]}),
        both(lambda role, text: {"role": role, "content": None, "audio": {"transcript": text}}),
        both(
            lambda role, text: {
                "role": role,
                "content": [{"type": "text", "text": {"value": text, "annotations": []}}],
            }
        ),
        {"messages": both(lambda r, t: {"role": r, "content": t}), "compaction": {"summary": ""}},
    ],
)
def test_other_shapes_give_the_same_two_messages(value):
    assert read(json.dumps(value)) == PAIR
    assert not parse(json.dumps(value)).compactions


def test_items_and_parts_that_nobody_said_are_kept_aside():
    screenshot = {"type": "computer_screenshot", "image_url": "data:image/png;base64,AAAA"}
    items = [
        {"type": "item_reference", "id": "r"},
        {"type": "mcp_call", "name": "tide", "arguments": "{}", "output": "High at noon"},
        {"type": "computer_call_output", "call_id": "c", "output": screenshot},
        {"role": "assistant", "content": [{"text": "A"}, {"toolUse": 1}]},
    ]
    assert kinds({"output": items}) == [
        ("system", "context", '{"type":"item_reference","id":"r"}'),
        ("tool", "tool_call", "tide({})"),
        ("tool", "tool_result", "High at noon"),
        ("tool", "tool_result", "[Attachment: screenshot]"),
        ("assistant", "text", "A"),
        ("system", "context", '{"toolUse":1,"type":"untyped"}'),
    ]


@pytest.mark.parametrize("key", ["id", "model", "provider", "timestamp"])
def test_a_fact_that_every_turn_would_copy_must_be_short(key):
    with pytest.raises(Invalid, match="255 characters"):
        kinds([{"role": "assistant", "content": "A", key: "x" * 256}])


def test_values_are_counted_across_blocks():
    block = json.dumps({"messages": ["Q"], "extra": [0] * 600_000})
    with pytest.raises(TooLarge):
        parse(f"{block}\n{block}")


def test_front_matter_that_never_closes_is_read_once():
    """Each of these lines once doubled the time."""
    assert read("---\n" + "-a:\n" * 200 + "\nUser: Q\nAssistant: A")[1:] == PAIR


def test_labels_of_two_makes_all_count_where_the_turns_need_them():
    page = written("page", "Q", "A")
    assert texts(f"{page}\nYou said: R\nChatGPT said: B") == ["Q", "A", "R", "B"]
    assert texts(f"{page}\nYou said: R\nChatGPT said:\nB") == ["Q", "A", "R", "B"]
    assert texts("## User\nQ\n## AI\nA\n# User\nR\n## AI\nB") == ["Q", "A", "R", "B"]
