import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.database import tables_holding
from tests.people import dialogue
from tests.recording.test_alignment import merge

LONG = "My card is hidden under the blue flowerpot."
KEY = "ghp_" + "a1B2" * 9


def letters(text):
    return [{"role": "user" if it.isupper() else "tool", "content": it} for it in text]


@settings(max_examples=40)
@given(st.lists(st.text("ABCYt", min_size=1, max_size=8), min_size=2, max_size=4))
def test_the_database_merges_as_the_plain_function_does(owner, pastes):
    agent, expected, ordinals = owner.new_session(), "", {}
    for paste in pastes:
        agent.ingest(letters(paste))
        expected = merge(expected, paste)
        stored = agent.messages()
        assert "".join(message["content"] for message in stored) == expected
        assert [message["position"] for message in stored] == list(range(1, len(stored) + 1))
        assert all(ordinals.setdefault(it["id"], it["ordinal"]) == it["ordinal"] for it in stored)


def test_earlier_turns_that_arrive_late_get_new_ordinals_and_their_own_place(agent):
    agent.ingest(letters("CD"))
    agent.ingest(letters("ABCDE"))
    assert [(it["content"], it["ordinal"]) for it in agent.messages()] == [
        *(("A", 3), ("B", 4), ("C", 1), ("D", 2), ("E", 5))
    ]
    arrived = agent.get(f"{agent.path}/review?after=2")["messages"]
    assert [message["content"] for message in arrived] == ["A", "B", "E"]


def test_a_paste_lines_up_with_messages_that_were_appended(agent):
    agent.say(" Q\r\nmore ", "A")
    assert agent.ingest("User: Q\nmore\nAssistant: A\nUser: Next")["imported"]["messages"] == 1


@pytest.mark.parametrize("index", [0, 1, 2])
def test_deleted_text_does_not_return(owner, agent, index):
    ids = [message["id"] for message in agent.ingest(letters("ABC"))["messages"]]
    owner.post(f"{agent.admin_path}/messages/delete", {"message_ids": [ids[index]]})
    left = agent.texts()
    for paste in ("ABC", left):
        assert agent.ingest(letters(paste))["imported"]["messages"] == 0
    agent.ingest(letters("ZABCD"))
    assert agent.texts() == ["Z", *left, "D"]


def test_edited_text_does_not_return_and_both_versions_line_up(owner, agent):
    message_id = agent.ingest(dialogue("Q", LONG, "Thanks"))["messages"][1]["id"]
    owner.patch(f"{agent.admin_path}/messages/{message_id}", {"content": "Edited"})
    again = agent.ingest(dialogue("Q", LONG, "Thanks"))
    assert "not brought back" in again["warnings"][0]
    agent.ingest(dialogue("Q", "Edited", "Thanks"))
    agent.ingest(dialogue("Elsewhere", LONG))
    assert agent.texts() == ["Q", "Edited", "Thanks", "Elsewhere"]
    assert not tables_holding("flowerpot")


def test_a_source_id_matches_alone_but_a_counter_does_not(agent):
    agent.ingest(
        [{"role": "user", "content": "A", "id": "m-1"}, {"role": "user", "content": "B", "id": 1}]
    )
    again = agent.ingest([{"role": "user", "content": "A, reworded", "id": "m-1"}])
    assert "text differs" in again["warnings"][0]
    agent.ingest([{"role": "user", "content": "C", "id": 1}])
    assert agent.texts() == ["A", "B", "C"]


def test_pastes_are_compared_after_redaction(agent):
    paste = dialogue(f"Use {KEY}", "Done")
    assert "GitHub token" in agent.ingest(paste)["warnings"][0]
    assert agent.ingest(paste)["imported"]["messages"] == 0


def test_the_answer_has_the_fields_of_both_versions(agent):
    payload = {"messages": dialogue("Q", "A"), "compaction": {"summary": "S"}}
    first = agent.ingest(payload)
    assert first["imported"] == {
        "messages": 2,
        "compactions": 1,
        "events": 2,
        "duplicates_skipped": 0,
    }
    assert (first["ingested_as"], [it["ordinal"] for it in first["messages"]]) == ("mixed", [1, 2])
    assert agent.ingest(payload)["imported"] == {
        "messages": 0,
        "compactions": 0,
        "events": 0,
        "duplicates_skipped": 3,
    }
    compact = agent.ingest("<PCP_COMPACT>Other</PCP_COMPACT>")
    assert (compact["ingested_as"], compact["compaction"]["session_id"]) == (
        "compact",
        agent.session_id,
    )


def test_a_dry_run_counts_and_stores_nothing(agent):
    agent.say("Q")
    reply = agent.post(f"{agent.path}/ingest-dry-run", dialogue("Q", "A"))
    assert (reply["would_import"]["messages"], reply["would_add"]["messages"]) == (2, 1)
    assert agent.texts() == ["Q"]


@pytest.mark.parametrize("body", ["", "{broken", dialogue("x" * 100_001), dialogue("Q", " ")])
def test_a_dry_run_names_what_is_wrong(agent, body):
    reply = agent.post(f"{agent.path}/ingest-dry-run", body)
    assert (*reply.refusal, reply["valid"]) == (422, "INVALID_INGEST_SCHEMA", False)


def test_the_persons_paste_is_audited_as_an_import(owner, agent):
    path = f"{agent.admin_path}/import"
    assert owner.post(path, {"payload": "User: Q\nAssistant: A"})["skipped"] == 0
    assert owner.get(f"{agent.admin_path}/events")["events"][-1]["actor"] == "human:import"
    assert owner.post(path, {"payload": " "})["hint"]
    owner.post(f"{agent.admin_path}/archive")
    assert owner.post(path, "User: Q").refusal == (403, "SESSION_ARCHIVED")
