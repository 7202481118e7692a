import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.database import dump

HTMX = {"HX-Request": "true"}
FORM = {"name": "Work", "preference_model.overall_confidence": "1"}


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("/state/signal", {"dimension": "mood", "value": "calm"}, "emotional_tone"),
        (
            "/state/signal",
            {"dimension": "energy_level", "value": "wired", "intensity": "²"},
            "integer",
        ),
        ("/state/situation", {"dimension": "relationship", "value": "friend"}, "tie:function"),
        ("/state/wire", {"wire": "📍🦄"}, "position 2"),
        ("/state/preset", {"name": "Nothing"}, "at least one"),
        ("/state/settings", {"setting": "colour"}, "keep_history"),
        ("/profiles", {"name": " "}, "blank"),
        ("/profiles/upload", {}, "Choose a file"),
        ("/profiles/upload", {"file": b'{"name": '}, "line 1"),
        ("/profiles/upload", {"file": b" " * (2**21 + 1)}, "larger than"),
        ("{profile}", {**FORM, "constitution.adherence": "inf"}, "must be a number"),
        ("{profile}", {**FORM, "notes.name": "", "notes.value": "Lost?"}, "Row 1 of notes"),
        ("{profile}", {**FORM, "notes.name": ["a b", "a  b"], "notes.value": ["1", "2"]}, "Row 2"),
        ("{profile}", {**FORM, "updated": "earlier"}, "changed elsewhere"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_bad_input_names_its_cause_and_changes_nothing(owner, path, form, cause):
    path = path.format(profile=f"/profiles/{owner.post('/profiles')['id']}")
    if "file" in form:
        form = {"file": SimpleUploadedFile("profile.json", form["file"])}
    browser, before = owner.browser, dump()
    response = browser.post(path, form, headers=HTMX)
    assert 400 <= response.status_code < 500
    assert cause in response.text
    assert dump() == before


def test_an_edited_value_keeps_its_type(owner):
    stored = {"rent": 500, "owns": True, "children": [{"age": 4}], "pets": 1, "floor": "1"}
    path = f"/profiles/{owner.post('/profiles', {'private_context': stored})['id']}"
    typed = ["400", "false", '[{"age": 5}, {"age": 1}]', "a cat", "2"]
    owner.browser.post(
        path, {**FORM, "private_context.name": list(stored), "private_context.value": typed}
    )
    saved = owner.get(path)["private_context"]
    assert list(saved.values()) == [400, False, [{"age": 5}, {"age": 1}], "a cat", "2"]


def test_the_board_costs_the_same_with_many_agents_and_profiles(owner):
    def queries_with_one_more():
        owner.post("/profiles")
        owner.new_party().put("/agent/relationship/self-report", {"notation": "V:7?"})
        browser = owner.browser
        with CaptureQueriesContext(connection) as queries:
            assert "Valence" in browser.get("/state", headers=HTMX).text
        return len(queries)

    assert len({queries_with_one_more() for _ in range(3)}) == 1
