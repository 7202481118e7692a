import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.search import analysis, passages, question


def marked(asked, text):
    parsed = question.parse(asked)
    if not passages.match(parsed, text):
        return None
    excerpt = passages.snippet(parsed, [1] * len(parsed.clauses), text)
    return [piece for piece, is_marked in excerpt.pieces() if is_marked]


@pytest.mark.parametrize(
    ("asked", "text", "marks"),
    [
        ("running", "She runs daily.", ["runs"]),
        ("What did I buy?", "I bought what I needed", ["bought"]),
        ("CAFE", "Un café, merci", ["café"]),
        ("café", "Un cafe\u0301 noir", ["cafe\u0301"]),
        ("strasse lodz", "Die Straße in Łódź", ["Straße", "Łódź"]),
        ("ПОЕЗД", "ночной поезд", ["поезд"]),
        ("anna", "It is Anna’s kiln", ["Anna"]),
        ("东京", "我明天去东京开会。", ["东京"]),
        ("东京", "北京的东西", None),
        ("猫", "私の猫です", ["猫"]),
        ("会議はいつ", "明日の会議は十時です", ["会議は"]),
        ("ガイド", "ｶﾞｲﾄﾞを読む", ["ｶﾞｲﾄﾞ"]),
        ("python", "我用Python写的", ["Python"]),
        ("서울", "내일 서울에 갑니다", ["서울"]),
        ("हिन्दी", "मुझे हिन्दी पसंद है", ["हिन्दी"]),
        ("parse_config", "Call `self._parse_config_file(path)`", ["parse_config"]),
        ("parse_config", "then parseConfig()", ["parseConfig"]),
        ("parse_config", "parse the config", None),
        ("config", "parse_config failed", ["config"]),
        ("YouTube", "on youtube", ["youtube"]),
        ("https://example.org/a/b", "See <https://www.example.org/a/b?x=1>.", ["example.org/a/b"]),
        ("example.org/a/c", "See https://example.org/a/b", None),
        ("C++", "C or C++ or C#", ["C++"]),
        ("self-care", "time for self care", ["self", "care"]),
        ('"blue glaze" kiln', "The Blue\nglaze ran", ["Blue glaze"]),
        ("“blue glaze” kiln", "The glaze is blue, in the kiln", None),
        ('"blue glaze"', "two blue glazes", None),
        ('"去东京"', "我去东京。", ["去东京"]),
        ('"to be or not"', "To be, or not", ["To be, or not"]),
        ("the who", "I saw The Who", ["The", "Who"]),
        ('kiln "', "a kiln", ["kiln"]),
        ("🎉", "done🎉", ["🎉"]),
    ],
)
def test_what_matches_and_is_marked(asked, text, marks):
    assert marked(asked, text) == marks


def test_the_snippet_is_where_most_of_the_question_is():
    text = "kiln " + "filler " * 200 + "the kiln cracked the glaze " + "filler " * 200
    excerpt = passages.snippet(question.parse("kiln glaze"), [1, 1], text)
    assert "filler the kiln cracked the glaze filler" in excerpt.text
    assert excerpt.text.startswith("…filler")
    assert excerpt.text.endswith("filler…")
    assert [excerpt.text[a:b] for a, b in excerpt.highlights] == ["kiln", "glaze"]


TEXTS = st.text(st.sampled_from("abAB1 _-./'\"+#é\u0301东京ｶﾞß\n") | st.characters(codec="utf-8"))


@given(TEXTS)
def test_any_text_is_found_by_itself_and_marked_within_its_snippet(text):
    for asked in map(question.parse, (text, '"{}"'.format(text.replace('"', " ")))):
        if asked.clauses:
            assert passages.match(asked, text)
            excerpt = passages.snippet(asked, [1] * len(asked.clauses), text)
            edges = [0, *(it for pair in excerpt.highlights for it in pair), len(excerpt.text)]
            assert edges == sorted(edges)


@given(TEXTS)
def test_remembering_chunks_changes_no_word(text):
    assert analysis.words(text) == [word for it in analysis.tokens(text) for word in it.words]
