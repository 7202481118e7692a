import pytest

from apps.core.errors import Forbidden, Invalid
from apps.inbox import services as inbox


@pytest.fixture
def item(owner, in_scope):
    question = inbox.Question("Which?", fields={"colour": {"title": "Colour"}})
    return inbox.ask(owner.member.id, question, kind="example", asker_id="pty_1")[0]


def test_no_token_can_answer(owner, item):
    with pytest.raises(Forbidden):
        inbox.answer(owner.actor._replace(token_id=owner.token_id), item.id, accept=False, given={})
    assert inbox.answer(owner.actor, item.id, accept=False, given={}).status == "declined"


def test_a_handler_gets_checked_values_and_may_refuse(owner, item, monkeypatch):
    def refuse(actor, item, values):
        raise Invalid(f"Not {values}")

    monkeypatch.setitem(inbox._handlers, "example", refuse)
    with pytest.raises(Invalid, match="1 to 200"):
        inbox.answer(owner.actor, item.id, accept=True, given={})
    with pytest.raises(Invalid, match=r"Not \{'colour': 'deep red'\}"):
        inbox.answer(owner.actor, item.id, accept=True, given={"colour": "deep\nred", "x": "y"})
    assert inbox.access_item(owner.actor, item.id).status == "waiting"
