import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
# Each file, and what must not be in its visible text.
PASTES = {
    "openai-chat-tools.json": ["sander: free"],
    "openai-responses.json": ["Needs the timetable"],
    "anthropic-messages.json": ["33.0 kg"],
    "chatml.txt": ["Both have a point"],
    "paste-chatgpt.txt": ["Skip to content", "can make mistakes", "Thought for", "4o", "Edit"],
    "paste-claude.txt": ["9:14 am", "can make mistakes"],
    "markdown-export.md": ["<time"],
}
VARIANTS = {
    "as it is": lambda data: data,
    "saved on Windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "with blank lines around": lambda data: b"\n\n" + data + b"\n\n",
    "in a code fence": lambda data: b"````text\n" + data + b"\n````\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", PASTES)
def test_a_sample_gives_its_expected_messages_once(owner, name, variant):
    agent = owner.new_session(can_rename_session=True)
    data = (SAMPLES / name).read_bytes()
    (expected,) = EXPECTED[name]
    first = agent.ingest(VARIANTS[variant](data))
    stored = agent.messages()
    visible = [message for message in stored if message["role"] in ("user", "assistant")]
    assert [it["role"] for it in visible] == [it["role"] for it in expected["messages"]]
    for message, wanted in zip(visible, expected["messages"], strict=True):
        assert wanted["contains"] in message["content"]
        assert not any(unwanted in message["content"] for unwanted in PASTES[name])
    assert first["session"]["title"] == (expected["title"] or "New Session")
    for again in (
        agent.ingest(data),
        owner.post(f"{agent.admin_path}/import", data),
        owner.post(f"{agent.admin_path}/import", {"payload": data.decode()}),
        agent.ingest(agent.get(f"/r/{agent.session_id}/transcript").text),
    ):
        assert again["imported"]["messages"] == 0
        assert again["imported"]["duplicates_skipped"] == len(stored)


def test_tool_traffic_reasoning_ids_and_models_are_kept_as_what_they_are(agent):
    agent.ingest((SAMPLES / "openai-responses.json").read_bytes())
    fields = ("role", "kind", "source_id", "base_model", "content")
    assert [tuple(message[field] for field in fields) for message in agent.messages()[:6]] == [
        ("system", "text", None, "unknown", "You plan ferry trips."),
        ("user", "text", None, "unknown", "When is the last ferry to Gull Island?"),
        ("system", "reasoning", "rs_1", "gpt-5", "Needs the timetable."),
        ("tool", "tool_call", "fc_1", "gpt-5", 'timetable({"to":"Gull Island"})'),
        ("tool", "tool_result", None, "unknown", '{"last":"21:40"}'),
        ("assistant", "text", "msg_1", "gpt-5", "The last sailing leaves at 21:40."),
    ]


def test_original_times_are_kept(agent):
    agent.ingest((SAMPLES / "markdown-export.md").read_bytes())
    assert agent.messages()[1]["provider_timestamp"] == "2026-03-04T16:20:06.000Z"


@pytest.mark.parametrize(
    ("name", "called"),
    [
        ("chatgpt-conversations.json", "ChatGPT export"),
        ("claude-conversations.json", "Claude export"),
        ("sharegpt.json", "ShareGPT"),
    ],
)
def test_a_whole_archive_is_named_for_what_it_is(agent, name, called):
    reply = agent.ingest((SAMPLES / name).read_bytes())
    assert reply.status == 422
    assert called in reply["reason"]
