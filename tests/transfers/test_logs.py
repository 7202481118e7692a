"""Files whose conversations are read in stretches: agents' logs, and Gemini's activity."""

import pytest

from apps.recording.services import portions
from apps.transfers.importing.kinds import activity, logs
from tests.transfers.importing import branches, imported, lines, said, zipped


@pytest.fixture(params=["whole", "in stretches"])
def any_stretch(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(logs, "STRETCH_LINES", 1.5)
        monkeypatch.setattr(portions, "MAX_TURNS", 2)
        monkeypatch.setattr(activity, "STRETCH", 2)
        monkeypatch.setattr(activity, "OUTLINED_RECORDS", 1)


def code(name, parent, role, content=None, **message):
    message |= {"role": role, "content": content or name}
    return {"type": role, "sessionId": "s", "uuid": name, "parentUuid": parent, "message": message}


def test_a_rewind_makes_a_branch_and_a_cut_line_costs_only_itself(owner, any_stretch):
    result = [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]
    start = [
        code("Fix it", None, "user"),
        code("Looking", "Fix it", "assistant", id="m1"),
        code("r1", "Looking", "user", result),
        code("r2", "Looking", "user", result),
        code("Fixed", "r2", "assistant", id="m2"),
        code("Fixed", "r2", "assistant", id="m2"),
        code("Really", "Fixed", "assistant", id="m2"),
        code("Delete all", "Really", "user"),
        code("Deleting", "Delete all", "assistant", id="m3"),
    ]
    rest = [
        code("Test it", "Really", "user"),
        {"type": "custom-title", "customTitle": "Mine", "sessionId": "s"},
        {"type": "ai-title", "aiTitle": "Theirs", "sessionId": "s"},
        code("Green", "Test it", "assistant", id="m4"),
    ]
    cut = imported(owner, lines(*start) + lines(rest[0])[:40], "s.jsonl")
    assert [it["place"] for it in cut["skipped"]] == ["s.jsonl, line 10"]
    for added in (2, 0):
        (session,) = imported(owner, lines(*start, *rest))["sessions"]
        assert (session["id"], session["added"]) == (cut["sessions"][0]["id"], added)
        assert said(owner, session) == ["Fix it", "Looking", "Fixed\n\nReally", "Test it", "Green"]
        assert branches(owner, session) == [["Delete all", "Deleting"]]
        assert session["title"] == "Mine"


def test_codex_keeps_one_copy_of_each_turn_from_either_side(owner, any_stretch):
    def item(role, text):
        content = [{"type": "input_text", "text": text}]
        return "response_item", {"type": "message", "role": role, "content": content}

    def completed(kind, text):
        item = {"type": kind, "content": [{"type": "Text", "text": text}]}
        return "event_msg", {"type": "item_completed", "item": item}

    log = [
        ("session_meta", {"id": "c"}),
        *(item("user", "yes"), completed("UserMessage", "yes")),
        *(item("user", "yes"), completed("UserMessage", "yes")),
        completed("AgentMessage", "Sure?"),
        item("user", "yes"),
        ("compacted", {"replacement_history": [item("user", "Summary")[1]]}),
        item("assistant", "Sure?"),
        ("event_msg", {"type": "user_message", "message": "yes"}),
    ]
    text = lines(*({"timestamp": "", "type": kind, "payload": it} for kind, it in log))
    (session,) = imported(owner, text)["sessions"]
    assert said(owner, session) == ["yes", "yes", "Sure?", "yes", "Sure?", "yes"]
    assert imported(owner, text)["sessions"][0]["unchanged"] == 6


@pytest.mark.parametrize("prefix", ["Prompted ", "Eingegebener Prompt: ", "Hai\u00a0"])
def test_gemini_groups_by_link_else_by_gap_in_any_language(owner, any_stretch, prefix):
    def exchange(text, time, chat=None, *, is_answered=True):
        record = {"header": "Gemini-Apps", "title": prefix + text, "time": f"2026-01-01T{time}Z"}
        record |= {"safeHtmlItem": [{"html": "<p>ok</p>"}]} if is_answered else {}
        return record | ({"titleUrl": f"https://gemini.google.com/app/{chat}"} if chat else {})

    records = [
        exchange("a3", "20:00", "a"),
        exchange("after a gap", "11:01"),
        {"header": "Gemini-Apps", "title": "Feedback: good", "time": "2026-01-01T10:45Z"},
        exchange("soon: after", "10:30", is_answered=False),
        exchange("first", "10:00"),
        exchange("a2", "09:02", "a"),
        exchange("b1", "09:01", "b"),
        exchange("a1", "09:00", "a"),
    ]
    imported(owner, records[2:])
    report = imported(owner, zipped({"Takeout/Meine Aktivitäten.json": records}))
    assert [said(owner, it) for it in report["sessions"]] == [
        ["a1", "ok", "a2", "ok", "a3", "ok"],
        ["b1", "ok"],
        ["first", "ok", "soon: after"],
        ["after a gap", "ok"],
    ]
    assert [it["added"] for it in report["sessions"]] == [2, 0, 0, 2]
    assert any("guess" in warning for warning in report["warnings"])


def test_a_blocked_stretch_ends_its_chat_and_no_other(admin, monkeypatch):
    monkeypatch.setattr(logs, "STRETCH_LINES", 1.5)
    monkeypatch.setattr(activity, "STRETCH", 2)
    hooks = [{"match": "osprey", "action": "block"}]
    document = {"id": "work.hooks.few", "version": "1.0.0", "persona": "sentinel", "hooks": hooks}
    admin.post("/constitutions", document)
    admin.post("/constitutions/work.hooks.few/publish")
    names = ["Q1", "A1", "osprey", "A2", "Q3", "A3"]
    roles = ["user", "assistant"] * 3
    report = imported(admin, lines(*map(code, names, [None, *names], roles)))
    assert [said(admin, it) for it in report["sessions"]] == [["Q1", "A1"]]
    (failure,) = report["failures"]
    assert "none from here on" in failure["reason"]

    prompts = [("a", "before"), ("b", "osprey"), ("b", "b2"), ("b", "b3"), ("c", "after")]
    records = [
        {"header": "Gemini", "title": f"Prompted {text}", "url": f"gemini.google.com/app/{chat}"}
        for chat, text in reversed(prompts)
    ]
    report = imported(admin, records)
    assert [said(admin, it) for it in report["sessions"]] == [["before"], ["after"]]
    assert len(report["failures"]) == 1
