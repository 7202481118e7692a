"""Layouts that the tools write, and that the samples do not show."""

import json

import pytest

from tests.transfers.importing import chatgpt, imported, lines, said, zipped
from tests.transfers.test_logs import code

QA = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
PICTURE = "A" * 300_000  # More than is read to recognise a file.


def text(words, kind="text"):
    return {"type": kind, "text": words}


def gpt(*messages, **fields):
    """Each is a role, content or one part, and more of the message."""
    mapping = {"0": {"message": None, "parent": None}}
    for n, (role, content, *more) in enumerate(messages, 1):
        if isinstance(content, str):
            content = {"content_type": "text", "parts": [content]}
        message = {"author": {"role": role}, "content": content, **dict(*more)}
        mapping[str(n)] = {"parent": str(n - 1), "message": message}
    return {"conversation_id": "c", "title": None, "mapping": mapping, **fields}


def claude(*messages, **fields):
    keys = ("uuid", "parent_message_uuid", "sender", "text", "created_at")
    listed = [dict(zip(keys, it, strict=False)) for it in messages]
    return {"uuid": "c", "name": "", "chat_messages": listed, **fields}


def codex(*payloads):
    kinds = {"message": "response_item"}
    rest = ({"type": kinds.get(it["type"], "event_msg"), "payload": it} for it in payloads)
    return lines({"type": "session_meta", "payload": {"id": "c"}}, *rest)


def item(role, *texts):
    return {"type": "message", "role": role, "content": [text(it, "input_text") for it in texts]}


def asked(prompt, time, **more):
    record = {"header": "Gemini Apps", "title": prompt, "time": f"2026-01-01T{time}:00.000Z"}
    return record | more


THOUGHT = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm\n</details>\nA'
ANSWER = {"safeHtmlItem": [{"html": "<p>A</p>"}]}
ROOT = "00000000-0000-4000-8000-000000000000"
SAY_Q_AND_A = {
    "ChatGPT, one object whose current node is gone": gpt(
        ("user", "Q"), ("assistant", "A"), current_node="gone"
    ),
    "ChatGPT, calls as text, and markers": [
        gpt(
            ("user", "Q"),
            ("assistant", "Likes tea", {"recipient": "bio"}),
            ("tool", {"content_type": "tether_quote", "text": "Page"}),
            ("assistant", ""),
            ("assistant", "\ue203A\ue204\ue200cite\ue202turn0search1\ue201【3†source】"),
        )
    ],
    "ChatGPT, in capitals among decoys": zipped(
        {
            "X/CONVERSATIONS-000.JSON": [chatgpt(["Q", "A"])],
            "X/CONVERSATIONS-001.JSON": [],
            "X/SHARED_CONVERSATIONS.JSON": [chatgpt(["Shared"], id="shared")],
            "X/chat.html": f"<html><script>var jsonData = {json.dumps([chatgpt(['No'])])}",
        }
    ),
    "Claude, the newest leaf first in the array": claude(
        ("q", ROOT, "human", "Q", "2026-01-01T10:00:00Z"),
        ("b", "q", "assistant", "A", "2026-01-01T10:02:00Z"),
        ("a", "q", "assistant", "Old", "2026-01-01T10:01:00Z"),
    ),
    "Claude, an edited first prompt": claude(
        ("q", ROOT, "human", "Q"),
        ("a", "q", "assistant", "A"),
        ("p", ROOT, "human", "Other"),
        current_leaf_message_uuid="a",
    ),
    "Claude Code, bookkeeping and a picture first": lines(
        {"type": "queue-operation", "operation": "enqueue", "content": PICTURE},
        code("q", None, "user", [text("<system-reminder>x</system-reminder>"), text("Q")]),
        code("i", "q", "user", [text("[Request interrupted by user for tool use]")]),
        code("s", "i", "assistant", "No response requested.", model="<synthetic>"),
        code("A", "s", "assistant"),
    ),
    "Claude Code, a cut line after a long one": lines(
        code("q", None, "user", [text("Q"), {"type": "image", "source": {"data": PICTURE}}])
    )
    + '{"type": "assistant", "uuid": "cu\n'
    + lines(code("A", "q", "assistant")),
    "Claude Code, a cut first line": 'ent": "x"}}\n'
    + lines(code("Q", None, "user"), code("A", "Q", "assistant")),
    "Claude Code, with its subagent": zipped(
        {
            "p/s.jsonl": lines(code("Q", None, "user"), code("A", "Q", "assistant")),
            "p/s/subagents/agent-1.jsonl": lines(code("Do", None, "user") | {"isSidechain": True}),
        }
    ),
    "Codex, three copies and a memory citation": codex(
        item("user", "# AGENTS.md instructions for /x", "<environment_context>"),
        item("user", "Q"),
        {"type": "user_message", "message": "Q"},
        {"type": "item_completed", "item": {"type": "UserMessage", "content": [text("Q")]}},
        {"type": "agent_message", "message": "A"},
        item("assistant", "A\n\n<oai-mem-citation>\nMEMORY.md:1-2\n</oai-mem-citation>"),
    ),
    "Gemini, one record": asked("Prompted Q", "10:00", **ANSWER),
    "Gemini, in other letters": [
        asked("Used an Assistant feature", "10:01"),
        asked("PROMPTED Q", "10:00", **ANSWER),
    ],
    "Gemini, in Japanese": [asked("送信したメッセージ: Q", "10:00", **ANSWER)],
    "Gemini, in French": [asked("Prompt\u00a0: Q", "10:00", **ANSWER)],
    "Open WebUI, legacy": [
        {
            "title": "T",
            "history": {
                "currentId": None,
                "messages": {
                    "a": {"parentId": "q", "role": "assistant", "content": THOUGHT},
                    "q": {"parentId": None, **QA[0]},
                },
            },
        }
    ],
    "Open WebUI, flat": [{"chat": {"messages": [QA[0], {**QA[1], "content": THOUGHT}]}}],
    "Open WebUI, legacy and flat": [
        {"title": "T", "models": ["m"], "messages": [QA[0], {**QA[1], "content": THOUGHT}]}
    ],
    "ShareGPT, one line": lines(
        {"conversations": [{"from": "Human", "value": "Q"}, {"from": "chatgpt", "value": "A"}]}
    ),
    "Messages, bare": [{"role": "developer", "content": "Be brief"}, *QA],
    "Messages, one on each line": lines(*QA),
    "Messages, in prose": f"Here it is:\n\n```json\n{json.dumps({'messages': QA})}\n```\nEnjoy!",
    "Messages, in a fence": f"```json\n{json.dumps(QA, indent=2)}\n```",
    "Messages, a refusal": [QA[0], {"role": "assistant", "content": None, "refusal": "A"}],
    "Messages, after a long system prompt": {"system": PICTURE, "messages": QA},
    "Responses, a string as input": {"input": "Q", "output": [item("assistant", "A")]},
    "Responses, output alone": {"output": [item("user", "Q"), item("assistant", "A")]},
    "ChatML, unclosed": "<|im_start|>user name=Al\nQ<|im_start|>assistant\n<think>Hm</think>A",
    "A page in Chinese": "您说：\nQ\nChatGPT 说：\nA",
    "A page in French": "Vous avez dit :\nQ\nChatGPT a dit :\nA",
    "A page without its first label": "Q\n##### ChatGPT said:\nA",
    "Markdown, below a link": "[Link](https://example.org)\n\n## Prompt:\nQ\n---\n## Response:\nA",
    "Markdown, bold": "**User**: Q\n\n**AI:** A",
}


@pytest.mark.parametrize("layout", SAY_Q_AND_A)
def test_only_what_was_said_is_visible(owner, layout):
    report = imported(owner, SAY_Q_AND_A[layout])
    assert [said(owner, it) for it in report["sessions"]] == [["Q", "A"]], report
    assert report["failures"] == []
