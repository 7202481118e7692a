import json
import re

import pytest

from tests.transfers.importing import SAMPLES, branches, imported, messages

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
NEVER_VISIBLE = {
    "chatgpt-conversations.json": ["too cold", "metric units", "turn0search1"],
    "chatgpt-split-export.zip": ["motorbike"],
    "claude-conversations.json": ["not supported", "Sunday mornings"],
    "claude-code-session.jsonl": ["single caller", "Summary of the earlier", "task list"],
    "codex-rollout.jsonl": ["Keep functions short"],
    "gemini-myactivity.json": ["Prompted", "Gave feedback", "&amp;"],
    "open-webui-export.json": ["Dobsonian", "Space is tight"],
    "sharegpt.json": ["fahrenheit"],
    "openai-chat-tools.json": ["sander: free"],
    "openai-responses.json": ["Needs the timetable"],
    "anthropic-messages.json": ["33.0 kg"],
    "chatml.txt": ["Both have a point"],
    "paste-chatgpt.txt": ["Skip to content", "can make mistakes"],
    "paste-claude.txt": ["9:14 am", "can make mistakes"],
    "markdown-export.md": ["<time"],
}


def sample(name):
    return (SAMPLES / name).read_bytes()


def saved_otherwise(data):
    text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\n", "\r\n")
    names = r'("(?:role|sender|from|type|content_type)": ?)("\w+")'
    shouted = re.sub(names, lambda found: found[1] + found[2].upper(), text)
    return [shouted.encode("utf-8-sig"), text.encode("utf-16")]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_gives_its_chats_once_however_it_was_saved(owner, name):
    data = sample(name)
    report = imported(owner, data, "unnamed")
    assert (report["status"], report["progress"], report["failures"]) == ("done", 1, [])
    for session, expected in zip(report["sessions"], EXPECTED[name], strict=True):
        assert session["title"] == (expected["title"] or session["title"])
        stored = messages(owner, session)
        assert session["added"] == len(stored)
        visible = [it for it in stored if it["role"] in ("user", "assistant")]
        for message, wanted in zip(visible, expected["messages"], strict=True):
            assert message["role"] == wanted["role"]
            assert wanted["contains"] in message["content"]
            assert not any(text in message["content"] for text in NEVER_VISIBLE[name])
    unchanged = [(it["id"], 0, it["added"]) for it in report["sessions"]]
    for variant in [data] if name.endswith(".zip") else [data, *saved_otherwise(data)]:
        again = imported(owner, variant, name.upper())
        assert again["status"] == "done"
        assert [(it["id"], it["added"], it["unchanged"]) for it in again["sessions"]] == unchanged


def test_times_models_tools_links_and_branches_are_kept(owner):
    rye, tea = imported(owner, sample("chatgpt-conversations.json"))["sessions"]
    stored = messages(owner, rye)
    assert [it["kind"] for it in stored] == [
        *("context", "text", "reasoning", "reasoning", "text"),
        *("text", "tool_call", "tool_result", "text"),
    ]
    assert stored[4]["content"] == (
        "Rye ferments faster than wheat, so shorten the bulk rise. ([Working with rye]"
        "(https://example.org/rye)) Bakers of Borodinsky scald part of the flour first."
    )
    assert (stored[4]["BaseModel"], stored[8]["BaseModel"]) == ("o3", "gpt-4o")
    assert stored[1]["providerTimestamp"] == "2025-03-03T12:00:01.250Z"
    assert stored[5]["metadataJson"] == {"attachments": [{"title": "image"}]}
    assert branches(owner, rye) == [["Your oven is probably too cold."]]
    assert [it["providerTimestamp"] for it in messages(owner, tea)] == [None, None]


def test_claudes_uploads_and_artifacts_are_attachments(owner):
    choir = imported(owner, sample("claude-conversations.json"))["sessions"][0]
    asked, answered = [it for it in messages(owner, choir) if it["kind"] == "text"][:2]
    notes = {"title": "notes.txt", "text": "Altos on Mondays. Tenors on Wednesdays."}
    assert asked["metadataJson"] == {"attachments": [notes]}
    assert "| Mon | Altos |" in answered["metadataJson"]["attachments"][0]["text"]
    assert branches(owner, choir) == [["Put the basses on Sunday mornings."]]


@pytest.mark.parametrize("wrapping", [b"```json\n%b\n```\n", b"// Exported today\n%b"])
def test_an_export_may_be_in_a_code_fence_or_below_a_comment(owner, wrapping):
    report = imported(owner, wrapping % sample("sharegpt.json"))
    assert ([it["added"] for it in report["sessions"]], report["failures"]) == ([5, 4], [])
