import pytest
from django.core.management import CommandError
from django.test import Client

from apps.tenants.models import User
from tests.agents.test_brief import brief
from tests.database import dump
from tests.people import Api
from tests.workspace.demo import Demo


def test_it_adds_a_marked_sample_once_and_touches_nothing_else(owner, agent):
    agent.say("Mine")
    before = dump()
    first = Demo()
    once = dump()
    assert all(set(rows) <= set(once[name]) for name, rows in before.items())
    for user in User.objects.exclude(pk=owner.member.user_id):
        assert user.email.endswith("@sample.invalid")
        assert (user.has_usable_password(), user.is_superuser) == (False, False)

    again = Demo()
    grown = {name for name, rows in dump().items() if rows != once[name]}
    ways_in = {"accounts_signinlink", "tokens_token", "recording_topicgrant", "consent_reader"}
    assert grown == {*ways_in, "consent_receipt", "audit_event", "audit_pending"}
    assert not {*first.tokens.values(), *first.links.values()} & {*again.text.split()}
    assert sorted(again.links) == ["admin", "coach", "person"]
    assert "Sample (invented people)" in Client().post(again.links["person"], follow=True).text
    for demo in (first, again):
        assert "Isaura" in Api(demo.tokens["coach"]).get("/people").text
        sessions = demo.agent.get("/agent/sessions")["sessions"]
        squeak = next(it["id"] for it in sessions if "squeaks" in it["title"])
        assert "by midsummer, in three" in brief(demo.agent, session_id=squeak)["prompt"]


@pytest.mark.parametrize(("slug", "cause"), [("first", "not a sample"), ("A b", "--org takes")])
def test_it_never_enters_a_real_organisation(owner, slug, cause):
    before = dump()
    with pytest.raises(CommandError, match=cause):
        Demo("--org", slug)
    assert dump() == before
