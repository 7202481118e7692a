import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core.errors import Refusal
from apps.recording.formats import parse, transcript
from apps.recording.formats.conversation import Unparseable

PAIR = [("user", "Q"), ("assistant", "A")]
ARRAY = '[{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]'
OBJECT = f'{{"messages": {ARRAY}}}'
HEADED = "### @user\nQ\n\n### @assistant\nA\n"


def read(text):
    return [(turn.role, turn.content) for turn in parse(text).turns]


@pytest.mark.parametrize(
    "text",
    [
        ARRAY,
        OBJECT,
        f'{{"protocol": "pcp", "summary": "S", "messages": {ARRAY}}}',
        f"<PCP_INGEST>{OBJECT}</PCP_INGEST>",
        f'My <PCP_INGEST> block:\n<PCP_INGEST v="1">\n```json\n{OBJECT}\n```\n</PCP_INGEST>',
        f"Sure.\n<PCP_INGEST>{OBJECT}",
        f"<PCP_INGEST> and then, later, {OBJECT}",
        f"<PCP_APPEND>{OBJECT}</PCP_APPEND>",
        "<PCP_APPEND>User: Q\nAssistant: A</PCP_APPEND>",
        f'<PCP_TRANSCRIPT title="A > B">\n{HEADED}</PCP_TRANSCRIPT>\nPaste that.',
        f"I could not upload.\n<PCP_TRANSCRIPT>\n{HEADED}",
        "<PCP_TRANSCRIPT>\n### @user\nQ\n</PCP_TRANSCRIPT>\n"
        "<PCP_TRANSCRIPT>\n### @assistant\nA\n</PCP_TRANSCRIPT>",
        f"I could not upload, so paste this:\n```\n{HEADED}```\nTell me if it works.",
        f'As [1] says, with {{"debug": true}}:\n```json\n{OBJECT}\n```\nDone.',
        '{"messages": [{"role": "user", "content": "Q",}, {"role": "ai", "text": "A"},],}',
        '{"role": "user", "content": "Q"}\n{"role": "assistant", "content": "A"}',
        '[{"role": "HUMAN", "message": "Q"}, {"role": "Model", "content": null, "text": "A"}]',
        '["Q", {"role": "bot", "content": " "}, {"sender": "bot", "text": "A"}]',
        f"dropped\n{HEADED}",
        "USER: Q\nai: A",
        "  User: Q\n  Assistant: A",
        "User: Q\n  Assistant: A",
        "Q\nAssistant: A",
        "**User:** Q\n\n---\n\n**Claude**: A",
        "# Title\n\n**Created:** today\n\n## Prompt:\n3/4/2026, 4:20:00 PM\n\nQ\n\n## Response:\nA"
        "\n\n---\nPowered by [ChatGPT Exporter](https://example.org)",
        "Skip to content\nQ\nChatGPT said:\nA",
        "##### 您说：\nQ\n###### ChatGPT 说：\nA",
        "Vous avez dit\u00a0:\nQ\nChatGPT a dit :\nA",
        "You said: Q\nQ\nClaude responded: A\nA\nClaude's response was interrupted",
        "<|im_start|>user name=Ada\nQ<|im_start|>assistant\nA",
    ],
)
def test_every_form_gives_the_same_two_messages(text):
    assert read(text) == PAIR


@pytest.mark.parametrize(
    "text",
    [
        "<PCP_COMPACT>S</PCP_COMPACT>",
        '<PCP_COMPACT>"S"</PCP_COMPACT>',
        'Summary below.\n<PCP_COMPACT>{"summary": "S"}</PCP_COMPACT>',
        '{"summary": "S", "decisions": null}',
        '{"compaction": "S", "messages": []}',
        '<PCP_INGEST>{"compaction": {"summary": "S"}}</PCP_INGEST>',
        '"S"',
    ],
)
def test_every_form_gives_the_same_compaction(text):
    conversation = parse(text)
    assert (conversation.turns, conversation.compactions) == ([], [{"summary": "S"}])


def test_a_second_block_is_not_lost():
    conversation = parse(f"<PCP_INGEST>{OBJECT}</PCP_INGEST>\n<PCP_COMPACT>S</PCP_COMPACT>")
    assert (len(conversation.turns), len(conversation.compactions)) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        " \n",
        "{}",
        "{not json",
        '{"messages": "none"}',
        '{"messages": [{"role": "user", "content": "raw\nUser: line"}]}',
        f"Here you go:\n```json\n{OBJECT[:-9]}",
        "[{'role': 'user', 'content': 'Q'}]",
        '[{"name": "no content"}]',
        "<PCP_INGEST>not JSON</PCP_INGEST>",
        "<PCP_TRANSCRIPT></PCP_TRANSCRIPT>",
        "<PCP_COMPACT></PCP_COMPACT>",
        '<PCP_COMPACT>{"other": 1}</PCP_COMPACT>',
        "User:\nAssistant:",
    ],
)
def test_what_cannot_be_read_is_refused(text):
    with pytest.raises(Unparseable):
        parse(text)


@pytest.mark.parametrize(
    "answer",
    [
        "See [1] and [2].",
        f"Send {OBJECT} to it.",
        "Write <PCP_COMPACT>a summary</PCP_COMPACT> like so.",
        f"<PCP_INGEST>{OBJECT}</PCP_INGEST>",
        'An open { "brace',
        "```\nUser: in code\n```",
        "Look:\n~~~~\n~~~\nUser: still in code\n```\n~~~~",
        "Look:\n    User: indented\n> User: quoted\nNote: a word\n## Steps",
        "An unclosed fence:\n```python\nx = 1",
    ],
)
def test_what_a_message_quotes_stays_in_it(answer):
    expected = [("user", "Q"), ("assistant", answer), ("user", "Thanks")]
    assert read(f"User: Q\nAssistant: {answer}\nUser: Thanks") == expected
    assert read(f"User: Q\nAssistant: {answer}") == expected[:2]
    headed = f"### @user\nQ\n### @assistant\n{answer}\n### @user\nThanks"
    assert read(f"<PCP_TRANSCRIPT>\n{headed}\n</PCP_TRANSCRIPT>") == expected
    as_json = json.dumps([{"role": role, "content": text} for role, text in expected])
    assert read(as_json) == read(f"Here:\n<PCP_INGEST>{as_json}</PCP_INGEST>") == expected


@pytest.mark.parametrize(
    "text",
    [
        "Just some words.\n\nAnd more.",
        "[1] is the source.",
        'Why does {"role": "user", "content": "x"} fail?',
        "Why does this log say so?\n```\nUser: a\nAssistant: b\n```",
        "What is `<PCP_COMPACT>x</PCP_COMPACT>` for?",
    ],
)
def test_text_without_speakers_is_kept_whole(text):
    (turn,) = parse(text).turns
    assert (turn.content, turn.kind) == (text, "unlabelled")


@pytest.mark.parametrize("said", ["9:30", "4o", "Copy", "ChatGPT", "Thought for 7s is odd"])
def test_a_message_that_looks_like_page_furniture_survives(said):
    expected = [("user", said), ("assistant", said)]
    assert read(f"You said:\n{said}\nChatGPT said:\n{said}") == expected
    assert (
        read(f"You said: {said}\n\n{said}\n9:14 am\nClaude responded: {said}\n\n{said}") == expected
    )


def test_a_preview_that_the_body_does_not_repeat_is_kept():
    assert read("You said: Q\nClaude said: First.\n\nSecond.")[1][1] == "First.\n\nSecond."


def test_text_above_a_plain_transcript_is_kept_as_context():
    assert read("Notes from Monday\nUser: Q\nAssistant: A") == [
        ("system", "Notes from Monday"),
        *PAIR,
    ]


def test_chatml_tool_traffic_is_not_visible():
    text = (
        "<|im_start|>assistant\n<think>T</think>A<tool_call>C</tool_call><|im_end|>"
        "<|im_start|>user\n<tool_response>R</tool_response><|im_end|>"
    )
    kinds = [(turn.kind, turn.content) for turn in parse(text).turns]
    assert kinds == [("reasoning", "T"), ("text", "A"), ("tool_call", "C"), ("tool_result", "R")]


def test_an_attachment_alone_leaves_a_placeholder_and_content_that_is_no_text_is_encoded():
    image = {"type": "image_url", "image_url": {"url": "https://example.org/a.png"}}
    items = [{"role": "user", "content": [image]}, {"role": "user", "content": {"a": [1]}}]
    first, second = parse(json.dumps(items)).turns
    assert first.content == "[Attachment: image]"
    assert first.metadata["attachments"][0]["download_url"] == "https://example.org/a.png"
    assert second.content == '{"a":[1]}'


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (f'<PCP_TRANSCRIPT title="Tea &amp; cake">\n{HEADED}', "Tea & cake"),
        (f'{{"session_title": "Tea", "messages": {ARRAY}}}', "Tea"),
        (f'{{"suggested_session_title": "Optional: a title", "messages": {ARRAY}}}', ""),
        ("# Tea\n\n### USER\nQ\n### AI\nA", "Tea"),
    ],
)
def test_titles(text, title):
    assert parse(text).title == title


PIECES = [
    *("\n", "\n", " ", "x", "é", "\\", "```", "~~~", "---", "[1]", "{", "}", '"', "]", "# "),
    *("### @user", "### @ASSISTANT", "User:", "Assistant:", "You said:", "ChatGPT said:", "## AI"),
    *("<PCP_TRANSCRIPT>", "</PCP_TRANSCRIPT>", "<PCP_INGEST>", "</PCP_INGEST>", "<PCP_COMPACT>"),
    *(
        "</PCP_COMPACT>",
        "<PCP_APPEND>",
        "<|im_start|>",
        "<|im_end|>",
        "<think>",
        OBJECT,
        "\u017fystem:",
    ),
]
tricky_text = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)
contents = tricky_text.map(str.strip).filter(bool)
chats = st.lists(st.tuples(st.sampled_from(["user", "assistant", "tool"]), contents), min_size=1)


@settings(max_examples=300)
@given(chats, tricky_text)
def test_our_transcript_reads_back_whatever_it_holds(chat, title):
    sections = (transcript.write_message(role, text) for role, text in chat)
    assert read(transcript.write_opening(title) + "".join(sections)) == chat


@given(chats)
def test_json_reads_back_whatever_it_holds(chat):
    array = json.dumps([{"role": role, "content": text} for role, text in chat])
    assert read(array) == read(f"Here it is:\n```json\n{array}\n```") == chat


KEYS = "role content type text messages input output tool_calls function id created_at attachments"
WORDS = "user assistant text image_url tool_use tool_result reasoning function_call document"
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from([*KEYS.split(), "source", "compaction"]), inner, max_size=4
        )
    ),
)


@settings(max_examples=600)
@given(tricky_text | any_json.map(json.dumps))
def test_any_text_is_read_or_refused_and_asides_are_never_visible(text):
    with suppress(Refusal):
        for turn in parse(text).turns:
            assert turn.content.strip()
            assert turn.kind in ("text", "unlabelled") or turn.role in ("system", "tool")
