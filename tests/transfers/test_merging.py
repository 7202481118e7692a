"""Next month's export."""

import pytest

from apps.recording.services import messages as message_service
from apps.recording.services import portions
from tests.database import tables_holding
from tests.transfers.importing import branches, chatgpt, imported, messages, said

KEY = "AKIA" + "Q" * 16


def only(report):
    (session,) = report["sessions"]
    return session


def sharegpt(*chats):
    speakers = ("human", "gpt")
    return [
        {"conversations": [{"from": speakers[n % 2], "value": it} for n, it in enumerate(chat)]}
        for chat in chats
    ]


def test_only_new_turns_are_added_and_a_second_yes_is_one(owner):
    first = only(imported(owner, [chatgpt(["yes", "Sure?"])]))
    later = only(imported(owner, [chatgpt(["yes", "Sure?", "yes", "Done"], title="Renamed")]))
    assert later == {**first, "title": "Renamed", "outcome": "updated", "added": 2, "unchanged": 2}
    assert said(owner, later) == ["yes", "Sure?", "yes", "Done"]


def test_the_active_branch_follows_the_export_and_keeps_edits(owner, monkeypatch):
    withdrawn = []
    handlers = [lambda _, rows: withdrawn.extend(row.content for row in rows)]
    session = only(imported(owner, [chatgpt(["Q", "one", "more"])]))
    path = f"/sessions/{session['id']}"
    owner.patch(f"{path}/messages/{messages(owner, session)[1]['id']}", {"content": "edited"})
    owner.patch(path, {"title": "Mine"})
    monkeypatch.setattr(message_service, "_withdrawals", handlers)

    imported(owner, [chatgpt(["Q", "two"], ["Q", "one", "more"])])
    assert (said(owner, session), branches(owner, session)) == (["Q", "two"], [["edited", "more"]])
    assert withdrawn == ["edited", "more"]

    older = imported(owner, [chatgpt(["Q", "one", "more"])])
    assert "older" in older["warnings"][0]
    assert said(owner, session) == ["Q", "two"]

    back = only(imported(owner, [chatgpt(["Q", "one", "more"], ["Q", "two"])]))
    assert (said(owner, session), branches(owner, session)) == (["Q", "edited", "more"], [["two"]])
    assert back["title"] == "Mine"


def test_turns_that_an_export_without_branches_replaced_become_one(owner):
    session = only(imported(owner, [chatgpt(["Q", "A", "typo", "Pardon?"])]))
    imported(owner, [chatgpt(["Q", "A", "fixed", "Ah"])])
    assert said(owner, session) == ["Q", "A", "fixed", "Ah"]
    assert branches(owner, session) == [["typo", "Pardon?"]]


def test_what_was_recorded_here_stays_in_the_active_branch(owner):
    session = only(imported(owner, [chatgpt(["Q", "A"])]))
    own = [{"role": "user", "content": "From here", "source_id": "x"}]
    owner.post(f"/sessions/{session['id']}/import", {"messages": own})
    imported(owner, [chatgpt(["Q", "A", "Next"])])
    imported(owner, [chatgpt(["Q", "A", "Next", "Last"])])
    assert said(owner, session) == ["Q", "A", "From here", "Next", "Last"]


def test_what_was_deleted_stays_away_in_any_branch(owner):
    session = only(imported(owner, [chatgpt(["Q", "quince"], ["Q", "medlar"])]))
    path = f"/sessions/{session['id']}"
    owner.post(f"{path}/messages/delete", {"message_ids": [messages(owner, session)[1]["id"]]})
    (branch,) = owner.get(f"{path}/branches")["branches"]
    assert owner.delete(f"{path}/branches/{branch['id']}").status == 200
    imported(owner, [chatgpt(["Q", "medlar", "On"], ["Q", "quince"])])
    assert (said(owner, session), branches(owner, session)) == (["Q", "On"], [])
    assert tables_holding("quince") | tables_holding("medlar") == set()


def test_a_session_in_the_trash_is_skipped_and_a_deleted_one_comes_anew(owner):
    export = [chatgpt(["Q", "A"])]
    session = only(imported(owner, export))
    owner.post(f"/sessions/{session['id']}/archive")
    report = imported(owner, export)
    assert (report["status"], report["sessions"]) == ("failed", [])
    assert "trash" in report["skipped"][0]["reason"]
    owner.delete(f"/sessions/{session['id']}")
    assert only(imported(owner, export))["added"] == 2


def test_one_export_is_two_peoples_own(owner, colleague):
    export = [chatgpt(["Q", "A"])]
    mine, theirs = only(imported(owner, export)), only(imported(colleague, export))
    assert (mine["added"], theirs["added"]) == (2, 2)
    assert mine["id"] != theirs["id"]


def test_chats_without_ids_are_known_by_how_they_run(owner):
    def outcomes(*chats):
        found = imported(owner, sharegpt(*chats))["sessions"]
        return [(ids.setdefault(it["id"], len(ids)), it["added"]) for it in found]

    ids = {}
    short, long, other = ["hi", "Hello"], ["hi", "Hello", "Bread?"], ["hi", "Hello", "Tea?"]
    assert outcomes(short, short, long) == [(0, 2), (1, 2), (2, 3)]
    assert outcomes(long, short, short) == [(2, 0), (0, 0), (1, 0)]
    assert outcomes([*long, "Rye"], other) == [(2, 1), (0, 1)]
    assert outcomes(long) == [(2, 0)]


def test_a_chat_twice_in_one_file_is_one_session(owner):
    report = imported(owner, [chatgpt(["Q"]), chatgpt(["Q", "A"]), chatgpt(["Q", "A"])])
    assert [it["added"] for it in report["sessions"]] == [1, 1, 0]
    assert said(owner, report["sessions"][0]) == ["Q", "A"]


@pytest.mark.parametrize(
    "export", [lambda *chats: [chatgpt(it, id=it[0]) for it in chats], sharegpt]
)
def test_a_long_chat_takes_several_steps_and_one_line_of_the_report(owner, monkeypatch, export):
    monkeypatch.setattr(portions, "MAX_TURNS", 4)
    texts = [f"turn {n}" for n in range(23)]
    for length, added in ((10, [1, 10, 1]), (23, [0, 13, 0])):
        found = imported(owner, export(["a"], texts[:length], ["z"]))["sessions"]
        assert [it["added"] for it in found] == added
        assert found[1]["unchanged"] == length - added[1]
        assert said(owner, found[1]) == texts[:length]


def test_a_message_longer_than_the_apis_limit_is_kept_whole(owner):
    text = "A long line. " * 20_000 + "End"
    for export in ([chatgpt(["Q", text])], f"User: Q\nAssistant: {text}"):
        assert said(owner, only(imported(owner, export))) == ["Q", text]


def test_secrets_are_redacted_in_titles_messages_branches_and_the_report(owner):
    export = [
        chatgpt([KEY, "A"], [KEY, f"B {KEY}"], title=KEY),
        chatgpt([f"{'x' * 50} {KEY}"], id=2, title=""),
    ]
    report = imported(owner, export)
    assert branches(owner, report["sessions"][0]) == [["B <REDACTED>"]]
    assert "REDACTED" in report["warnings"][0]
    assert tables_holding(KEY[:8]) == set()


def test_hooks_redact_and_a_block_costs_only_its_chat(admin):
    hooks = [{"match": "osprey", "action": "block"}, {"match": r"\d{6}", "action": "redact"}]
    document = {"id": "work.hooks.few", "version": "1.0.0", "persona": "sentinel", "hooks": hooks}
    admin.post("/constitutions", document)
    assert admin.post("/constitutions/work.hooks.few/publish").status == 200
    export = [
        chatgpt(["Q", "A"], ["Q", "an osprey"], id=1, title="Birds"),
        chatgpt(["Q"], id=2, title="osprey"),
        chatgpt(["Call 123456", "A"], id=3),  # The hook also matches its messages' ids.
    ]
    report = imported(admin, export)
    assert [it["title"] for it in report["failures"]] == ["Birds", None]
    assert said(admin, only(report)) == ["Call <REDACTED>", "A"]
    assert "osprey" not in str(report)
    export[2] = chatgpt(["Call 123456", "A", "Next"], id=3)
    assert only(imported(admin, export))["added"] == 1
