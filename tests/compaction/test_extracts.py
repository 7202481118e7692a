import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.compaction.protocol import digest
from apps.compaction.protocol.points import Reader, Said
from apps.compaction.protocol.sentences import sentences

CHATS = json.loads((Path(__file__).parent / "chats.json").read_text())


def compacted(messages, window=200):
    said = [Said(n, it["role"], it["content"]) for n, it in enumerate(messages, 1)]
    points = []
    for start in range(0, len(said), window):
        points = digest.worth_keeping(Reader(points).read(said[start : start + window]))
    chosen = digest.choose(points, sum(len(it.text) for it in said if it.role != "tool"))
    return digest.set_out(chosen, {it.ordinal: it.ordinal for it in said})


def lines_of(compaction):
    listed = [line for name in digest.LISTS for line in compaction[name]]
    return [*filter(None, compaction["summary"].split("\n")), *listed]


@pytest.mark.parametrize(
    ("chat", "section", "words"),
    [
        ("coding", "summary", "invoice export in billing/export.py times out"),
        ("coding", "requirements", "columns must stay in the same order"),
        ("coding", "requirements", "Don't add new dependencies. [user #1]"),
        ("coding", "decisions", "behind PgBouncer. [assistant #4, agreed #5]"),
        ("coding", "decisions", "cut off at midnight UTC"),
        ("coding", "timeline", "The root cause is"),
        ("coding", "open_questions", "Add an index"),
        ("coding", "open_questions", "do refunded invoices belong"),
        ("coding", "artifacts", "tests/test_export.py [tool #9]"),
        ("coding", "warnings", "could not run the job"),
        ("planning", "requirements", "budget is €9,000"),
        ("planning", "decisions", "21 to 24 September"),
        ("planning", "open_questions", "whether partners can come"),
        ("planning", "artifacts", "https://example.org/kanaalhuis/groups [assistant #4]"),
        ("planning", "warnings", "non-refundable"),
        ("login", "summary", "moved them to a new `oidc_tokens` table"),
        ("login", "decisions", "Authlib. [assistant #4, agreed #5]"),
        ("login", "decisions", "put them in postgres after all"),
        ("login", "requirements", "never log the tokens"),
        ("login", "open_questions", "can you do the import script next? [user #23]"),
        ("login", "artifacts", "app/auth/session.py [tool #8]"),
        ("login", "warnings", "has not been run on staging"),
        ("login", "warnings", "that didn't help"),
        ("moving", "summary", "from Leeds to Lisbon"),
        ("moving", "decisions", "booked the ferry"),
        ("moving", "requirements", "£8,000"),
        ("moving", "requirements", "cargo hold"),
        ("moving", "open_questions", "torn between"),
    ],
)
def test_the_next_agent_finds_what_it_needs(chat, section, words):
    assert words in str(compacted(CHATS[chat])[section]).replace("\\'", "'")


def test_code_answered_questions_and_files_that_were_only_read_are_left_out():
    everything = str(compacted(CHATS["coding"], window=3))
    assert "same order" in everything
    for words in ("must never do this", "Can you find out why", "models.py", "looks great"):
        assert words not in everything


def test_an_offer_of_more_help_is_no_open_question():
    assert "anything else" not in str(compacted(CHATS["moving"]))


def test_a_language_without_cues_keeps_its_opening_and_its_figures():
    said = [
        {"role": "user", "content": "请帮我安排去京都的行程、我们一共四个人、想看寺庙和花园。"},
        {"role": "assistant", "content": "好的。酒店每晚 12000 日元。"},
        {"role": "user", "content": "嗯。" * 600},
    ]
    found = str(compacted(said))
    assert "京都" in found
    assert "12000" in found


def test_abbreviations_and_file_names_end_no_sentence():
    text = "Ask Dr. Okoro, e.g. On Monday. See app.py first! Then J. Smith."
    assert [it.text for it in sentences(text)] == [
        "Ask Dr. Okoro, e.g. On Monday.",
        "See app.py first!",
        "Then J. Smith.",
    ]


PIECES = [it["content"] for name in ("coding", "planning") for it in CHATS[name]]
messages = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant", "tool", "correction"]),
        "content": st.lists(
            st.sampled_from([*PIECES, "\n", " [user #99]"]) | st.text(), max_size=3
        ).map("".join),
    }
)


@given(st.lists(messages, max_size=12), st.integers(1, 12))
def test_every_line_quotes_the_message_that_it_names(said, window):
    compaction = compacted(said, window)
    for line in lines_of(compaction):
        text, cited = digest.read_line(line)
        source = "".join(said[next(iter(cited)) - 1]["content"].split())
        assert "".join(text.removesuffix("…").split()) in source
    spoken = sum(len(it["content"]) for it in said)
    assert sum(map(len, lines_of(compaction))) <= max(digest.SMALLEST, spoken // digest.SHARE)
