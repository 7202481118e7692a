import pytest
from django.db import IntegrityError

from apps.audit import services as audit
from apps.tenants.scope import ScopeError, scope
from tests.database import dump


def test_an_event_is_refused_in_another_organisations_scope(owner, outsider):
    with scope(outsider.organisation.id), pytest.raises(ScopeError):
        audit.record(owner.actor, "thing.done")


@pytest.mark.django_db(transaction=True)
def test_an_event_needs_the_transaction_of_its_change(owner, in_scope):
    with pytest.raises(RuntimeError, match="transaction"):
        audit.record(owner.actor, "thing.done")


@pytest.mark.django_db(transaction=True)
def test_if_the_event_cannot_be_written_the_change_does_not_happen(
    owner, agent, monkeypatch, caplog
):
    taken = owner.get(f"{agent.admin_path}/events")["events"][0]["id"]
    monkeypatch.setattr(audit, "new_id", lambda prefix: taken)
    before = dump()
    assert agent.say("Hello").status == 500
    assert owner.post("/topics").status == 500
    assert dump() == before
    assert {record.exc_info[0] for record in caplog.records if record.exc_info} == {IntegrityError}
