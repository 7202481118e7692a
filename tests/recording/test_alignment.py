"""A letter is a message: a capital is visible, a small one is tool traffic."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.recording.alignment import Entry, align, places


def entries(letters):
    return [Entry(ord(letter), None, letter.isupper()) for letter in letters]


def merge(stored, paste):
    new = places(align(entries(stored), entries(paste)), len(paste))
    before = {at: "".join(paste[i] for i in new if new[i] == at) for at in {*new.values()}}
    return "".join(before.get(at, "") + it for at, it in enumerate(stored)) + before.get(None, "")


@pytest.mark.parametrize(
    ("stored", "paste", "merged"),
    [
        ("", "QYQY", "QYQY"),
        ("ABC", "C", "ABC"),
        ("ABC", "CD", "ABCD"),
        ("CD", "ABCDE", "ABCDE"),
        ("C", "ABCD", "ABCD"),
        ("ABCDE", "AB", "ABCDE"),
        ("ABCDE", "A", "ABCDEA"),
        ("ABCDEF", "BCDE", "ABCDEF"),
        ("ABCDEF", "BCD", "ABCDEFBCD"),
        ("QY", "RY", "QYRY"),
        ("QY", "YRY", "QYRY"),
        ("QYR", "Y", "QYRY"),
        ("ABEF", "ABCDEF", "ABCDEF"),
        ("DEFABC", "ABCDEF", "DEFABC"),
        ("ABCD", "ABCDABCD", "ABCDABCD"),
        ("sAtuBC", "ABCD", "sAtuBCD"),
        ("ABC", "sAtuBC", "sAtuBC"),
        ("AtBuCvD", "AtBCvDE", "AtBuCvDE"),
        ("QYtABCY", "YABCY", "QYtABCY"),
    ],
)
def test_merging(stored, paste, merged):
    assert merge(stored, paste) == merged


chats = st.text("ABYt", max_size=14)


@settings(max_examples=400)
@given(chats, chats)
def test_only_equal_messages_pair_and_each_at_most_once(stored, paste):
    pairs = align(entries(stored), entries(paste))
    assert all(paste[index] == stored[at] for index, at in pairs.items())
    assert len(set(pairs.values())) == len(pairs)


@settings(max_examples=400)
@given(chats, chats)
def test_a_fuller_paste_gives_the_whole_conversation(start, rest):
    assert merge(start, start + rest) == start + rest


@given(st.permutations("ABCDEFGHIJtuv").map("".join), st.data())
def test_overlapping_pastes_give_the_whole_conversation(chat, data):
    end = data.draw(st.integers(1, len(chat)))
    start = data.draw(st.integers(0, end - 1))
    assert merge(chat[:end], chat[start:]) == chat
    assert merge(chat[start:], chat) == chat


@settings(max_examples=400)
@given(st.text("ABCDEFGYtu", max_size=14), st.text("MNOPw", max_size=14))
def test_pasting_again_adds_nothing(stored, paste):
    once = merge(stored, paste)
    assert merge(once, paste) == once


def test_source_ids_match_anywhere_and_tell_equal_texts_apart():
    stored = [Entry(1, 10, True), Entry(2, 20, True), Entry(3, 30, True)]
    assert align(stored, [Entry(9, 20, True)]) == {0: 1}
    assert align(stored, [Entry(3, 40, True)]) == {}


def test_an_id_that_several_messages_share_matches_only_equal_text():
    stored = [Entry(1, 10, True), Entry(2, 10, True)]
    assert align(stored, [Entry(1, 10, True), Entry(5, 10, True)]) == {0: 0}
