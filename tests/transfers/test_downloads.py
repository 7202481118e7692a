import io
import json
import zipfile

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from apps.transfers.exporting import markdown, openai
from tests.browser import inspect
from tests.transfers.exporting import archive, former_instance, live_a_life
from tests.transfers.importing import SAMPLES, imported, said


def test_the_notes_are_a_private_zip_with_a_file_for_each_session(owner):
    live_a_life(owner)
    for title in ("../../CON", "con", "Con"):
        owner.patch(owner.new_session().admin_path, {"title": title})
    response = owner.browser.get("/export/archive?format=markdown")
    packed = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    assert packed.testzip() is None
    assert {it.external_attr >> 16 & 0o777 for it in packed.infolist()} == {0o600}
    assert set(packed.namelist()) >= {
        *("Sessions/_CON.md", "Sessions/_con 2.md", "Sessions/_Con 3.md", "Trash/Thrown away.md"),
        *("Sessions/Rye loaf troubleshooting (other branches).md", "History/Consents.md"),
    }
    note = packed.read("Sessions/Cello/Week one.md").decode()
    assert yaml.safe_load(note.split("---\n")[1])["topic"] == "Cello"
    assert "By an agent" in note
    assert "### @assistant\n\nBow slowly.\n" in note
    assert "Paying off a loan" in packed.read("Profiles/Home.md").decode()
    assert archive(owner)["events"][-2]["details"] == {"format": "markdown"}


def test_a_sessions_markdown_imports_as_the_same_messages(owner, agent):
    texts = ["### @assistant\nNot a heading", "```\nUser: code\n```"]
    agent.say(*texts)
    agent.post(
        f"{agent.path}/compact", {"summary": "### @user\nNo message", "timeline": [{"a": 1}]}
    )
    owner.patch(agent.admin_path, {"title": "Größe: 5"})
    reply = owner.get(f"{agent.admin_path}/export")
    assert reply.headers["Content-Disposition"].endswith("Gr%C3%B6%C3%9Fe%205.md")
    (session,) = imported(owner, reply.text, "note.md")["sessions"]
    assert (session["title"], said(owner, session)) == ("Größe: 5", texts)


def test_openai_messages_keep_tool_calls(owner, agent):
    sample = json.loads((SAMPLES / "openai-chat-tools.json").read_text())
    given_messages = sample["messages"] if isinstance(sample, dict) else sample
    agent.ingest(sample)
    found = owner.get(f"{agent.admin_path}/export?format=openai")["messages"]

    def calls(messages):
        return [call for it in messages for call in it.get("tool_calls") or ()]

    assert calls(found) == calls(given_messages) != []
    assert [it["content"] for it in found if it["role"] == "tool"] == [
        it["content"].replace("\0", "\ufffd") for it in given_messages if it["role"] == "tool"
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["tool_call", "tool_result", "text"]), st.sampled_from("ab"))
    )
)
def test_every_tool_call_is_followed_by_its_result_and_nothing_is_lost(kinds):
    stored = [
        {
            "role": "user" if kind == "text" else "tool",
            "kind": kind,
            "content": f"f(<{n}>)",
            "metadata": {"name": "f", "call_id": call_id},
        }
        for n, (kind, call_id) in enumerate(kinds)
    ]
    converted, owed = list(openai.convert(stored)), []
    for message in converted:
        if owed or message["role"] == "tool":
            owed.remove(message["tool_call_id"])
        owed += [call["id"] for call in message.get("tool_calls", ())]
    assert not owed
    assert all(str(converted).count(f"<{n}>") == 1 for n in range(len(kinds)))


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a 2", "..", "nul.txt"]), max_size=6))
def test_any_title_gives_a_safe_name_of_its_own_and_stays_text(titles):
    names = markdown.Names()
    paths = [names.new("Sessions", title) for title in titles]
    assert len({path.casefold() for path in paths}) == len(paths)
    for title, path in zip(titles, paths, strict=True):
        _, name = path.split("/")
        assert name[0] != "."
        assert len(name.encode()) < 200
        assert yaml.safe_load(markdown.opening(title).split("\n")[1]) == {"title": title}


@pytest.mark.django_db(transaction=True)
def test_a_person_downloads_and_reads_imported_history(owner, open_page):
    with former_instance() as former:
        agent = live_a_life(former)
        file = archive(former)
    imported(owner, file)
    page = open_page(owner, f"/dashboard?session={agent.session_id}")
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download Markdown").click()
    assert download.value.suggested_filename == "Week one.md"
    inspect(page, "session-downloads")
    page.get_by_role("link", name="Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download JSON").click()
    assert json.loads(download.value.path().read_text())["messages"] == file["messages"]
    inspect(page, "export")
    page.get_by_role("link", name="Read the history").click()
    page.get_by_role("link", name="Consents", exact=True).click()
    page.get_by_text("Helper · Lessons").click()
    expect(page.get_by_text("noise_mode")).to_be_visible()
    inspect(page, "imported-history")
    page.get_by_role("button", name="Delete all").click()
    page.click("#confirm-yes")
    expect(page.get_by_text("The imported history was deleted.")).to_be_visible()
