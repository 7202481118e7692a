import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.recording.formats import large
from apps.recording.formats.exports.chat import Unreadable
from apps.recording.models import Session
from apps.recording.services import portions
from apps.transfers.importing import jobs, unpacking
from apps.transfers.importing.kinds import reading
from apps.transfers.models import Chunk, Import
from tests.transfers.importing import chatgpt, form, imported, said, zipped

GOOD = [chatgpt(["Q", "A"])]
ZIP = zipped({"conversations.json": GOOD})
REFUSED = {
    "zip bomb": zipped({"conversations.json": b" " * 17 * 2**20}),
    "outside the archive: ../x.json": zipped({"conversations.json": GOOD, "../x.json": GOOD}),
    "outside the archive: /etc/x": zipped({"/etc/x": GOOD}),
    "outside the archive: a\\..\\..\\x": zipped({"a\\..\\..\\x": GOOD}),
    "archive that is nested too deeply": zipped({"a.zip": zipped({"b.zip": ZIP})}),
    "JSON that is nested too deeply": b"[" * 200_000,
    "nested more than 64": b'[{"mapping": ' + b"[" * 60_000,
    "damaged or cut off": ZIP[:-30],
    "zip is damaged": ZIP[:60] + b"\xff" * 20 + ZIP[80:],
    "another method": zipped({"conversations.json": GOOD}, zipfile.ZIP_BZIP2),
    "Office document": zipped({"[Content_Types].xml": "<Types/>"}),
    "a PDF": b"%PDF-1.7\n",
    "a PNG": b"\x89PNG\r\n",
    "binary": bytes(range(256)),
    "It is empty": b" \n",
    "an empty list": [],
    "no chat format": {"name": "left-pad"},
    "index of a Claude export": {"data_files": []},
    "account details": [{"uuid": "1", "email_address": "a@example.org"}],
    "Claude’s memories": [{"conversations_memory": "Sings alto."}],
    "choose JSON": zipped({"Takeout/MyActivity.html": '<html><div class="outer-cell mdl-cell">'}),
    "another product than Gemini": [{"header": "Maps", "title": "Searched", "time": ""}],
    "a web page": "<!DOCTYPE html><p>User: hello",
    "not UTF-8": "User: Café?\nAssistant: Oui".encode("cp1252"),
    "no messages": [{"mapping": {}}],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_without_chats_is_named_and_is_no_success(owner, in_scope, cause):
    report = imported(owner, REFUSED[cause])
    assert (report["status"], report["sessions"]) == ("failed", [])
    assert cause in report["error"]
    assert cause in report["failures"][0]["reason"]
    assert (Session.objects.count(), Chunk.objects.count()) == (0, 0)


def test_past_a_limit_nothing_is_stored(owner, in_scope, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_UPLOAD", 100)
    for size in (101, 200_000):
        assert owner.post("/imports", form(b"x" * size)).refusal == (413, "PAYLOAD_TOO_LARGE")
    assert not Import.objects.exists()


def test_a_zip_of_too_many_names_is_refused_before_they_are_read(owner, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_DIRECTORY_BYTES", 2000)
    assert "too many files" in imported(owner, zipped({f"{n}.txt": "" for n in range(50)}))["error"]


def test_one_bad_conversation_never_stops_the_rest(owner, monkeypatch):
    monkeypatch.setattr(reading, "PARSED_AT_ONCE", 5000)
    monkeypatch.setattr(large, "MAX_HELD", 5000)
    monkeypatch.setattr(portions, "MAX_MESSAGE_BYTES", 1000)
    bad = {
        "One of its messages": json.dumps(chatgpt(["x" * 2000])),
        "not a conversation": "null",
        "not an object": '{"mapping": 7}',
        "types": '{"mapping": {"a": {"message": 7}}}',
        "broken": '{"mapping": {"a": nope}}',
        "nested": '{"mapping": ' + "[" * 2000 + "]" * 2000 + "}",
        "larger than": json.dumps(chatgpt(["x" * 6000])),
        "not UTF-8": '{"mapping": {}, "title": "é"}',
    }
    good = [json.dumps(chatgpt(["Q\0\ud800"], id=n)) for n in range(2)]
    text = f"[{','.join([*bad.values(), *good])},{good[0][:90]}"
    report = imported(owner, text.encode("latin-1"), "cut.json")
    assert report["status"] == "done"
    assert [said(owner, it) for it in report["sessions"]] == [["Q\ufffd\ufffd"]] * 2
    for failure, cause in zip(report["failures"], [*bad, "cut off"], strict=True):
        assert cause in failure["reason"]
    assert report["failures"][1]["place"] == "cut.json, conversation 2"


def test_a_zip_as_downloaded_gives_its_parts_in_order_and_nothing_else(owner):
    parts = {f"x/conversations-{n}.json": [chatgpt(["Q"], id=n, title=str(n))] for n in (10, 9)}
    litter = {
        "__MACOSX/x/conversations-9.json": GOOD,
        f"x/file-{'A' * 22}-a.txt": "User: a\nAssistant: b",
    }
    upload = zipped({"Activity/Conversations.zip": zipped(parts | litter), "report.html": "<html>"})
    report = imported(owner, upload)
    assert [it["title"] for it in report["sessions"]] == ["9", "10"]
    assert [it["reason"] for it in report["skipped"]] == [
        "It is a file that was attached to a chat."
    ]


def test_a_zip_of_several_kinds_gives_them_all(owner):
    files = {
        "a/conversations.json": GOOD,
        "b.md": "User: b\nAssistant: c",
        "c.zip": zipped({"c": "User: c"}),
    }
    report = imported(owner, zipped(files | {"d.py": 'print({"role": "user"})'}))
    assert [it["title"] for it in report["sessions"]] == ["A chat", "b", "c"]


@given(st.integers(0, len(ZIP) - 1), st.integers(0, 255))
def test_no_damage_to_a_zip_is_a_server_error(at, byte):
    file = io.BytesIO(ZIP[:at] + bytes([byte]) + ZIP[at + 1 :])
    try:
        with unpacking.contents("export.zip", file) as contents:
            read = b"".join(unpacking.as_utf8(contents.files[0]))
    except Unreadable:
        return
    assert json.loads(read) == GOOD


def test_text_without_speakers_is_kept_whole_but_a_table_is_not(owner):
    report = imported(owner, "How long?\n\nAbout an hour.", "page.txt")
    assert said(owner, report["sessions"][0]) == ["How long?\n\nAbout an hour."]
    assert "No speaker labels" in report["warnings"][0]
    assert "a table" in imported(owner, "a,b\n1,2\n", "sales.csv")["error"]
