import pytest

from apps.recording.models import Message
from apps.recording.services import trash
from apps.recording.tasks import purge_trash
from apps.tenants.models import Organisation
from tests.database import tables_holding
from tests.people import Api, dialogue

DAY = 86400
WORD = "quokka"


@pytest.fixture
def full(owner, time_machine):
    """A trashed session with a row in every table that it can have one in."""
    time_machine.move_to("2027-01-01")
    key = {"Idempotency-Key": "k"}
    session_id = owner.post("/sessions", {"title": WORD}, **key)["id"]
    minted = owner.post(f"/sessions/{session_id}/tokens", **{"Idempotency-Key": "t"})
    agent = Api(minted["token"])
    body = {"messages": dialogue(*[WORD] * 5), "compaction": WORD}
    first = agent.post(f"/agent/sessions/{session_id}/ingest", body, **key)["messages"][0]["id"]
    owner.patch(f"/sessions/{session_id}/messages/{first}", {"content": f"{WORD}s"})
    owner.post(f"/sessions/{session_id}/archive")
    return session_id, minted["id"]


def traces(full):
    by_id = (tables_holding(it, without=["audit_event"]) for it in full)
    return tables_holding(WORD).union(*by_id)


@pytest.mark.parametrize("way", ["delete", "empty", "purge"])
def test_deleted_means_gone_from_every_table(owner, full, way, time_machine):
    kept = owner.new_session()
    kept.say("Stays")
    assert len(traces(full)) == 7
    if way == "delete":
        owner.delete(f"/sessions/{full[0]}")
    elif way == "empty":
        assert owner.post("/trash/empty")["sessions_deleted"] == 1
    else:
        time_machine.shift(31 * DAY)
        purge_trash()
    assert traces(full) == set()
    assert len(owner.get(f"{kept.admin_path}/review")["messages"]) == 1


def test_each_organisation_has_its_own_retention(owner, outsider, full, in_scope, time_machine):
    owner.post(f"/topics/{owner.new_topic()}/archive")
    outsider.post(f"{outsider.new_session().admin_path}/archive")
    Organisation.objects.update(trash_retention_days=3)
    for days, ours, theirs in ((2, 1, 1), (2, 0, 1), (25, 0, 1), (2, 0, 0)):
        time_machine.shift(days * DAY)
        purge_trash()
        assert (
            len(owner.get("/sessions")["sessions"]) == len(owner.get("/topics")["topics"]) == ours
        )
        assert len(outsider.get("/sessions")["sessions"]) == theirs


def test_a_restored_session_is_not_purged(owner, full, time_machine):
    owner.patch(f"/sessions/{full[0]}", {"archived": False})
    time_machine.shift(31 * DAY)
    purge_trash()
    assert len(owner.get(f"/sessions/{full[0]}/review")["messages"]) == 5


def test_a_session_is_purged_in_batches_and_never_seen_half_gone(
    owner, full, in_scope, time_machine, monkeypatch
):
    monkeypatch.setattr(trash, "PURGE_BATCH", 2)
    monkeypatch.setattr(trash, "SLICE_SECONDS", -1)
    time_machine.shift(31 * DAY)
    assert trash.purge_slice() is True
    assert Message.objects.count() == 3
    assert owner.patch(f"/sessions/{full[0]}", {"archived": False}).status == 404
    assert Api().get(f"/r/{full[0]}").status == 404
    Organisation.objects.update(trash_retention_days=3650)
    while trash.purge_slice():
        pass
    assert traces(full) == set()
    assert [it["action"] for it in owner.get("/export")["events"]].count("session.deleted") == 1
