from concurrent.futures import ThreadPoolExecutor
from threading import Event as Signal

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.test.utils import CaptureQueriesContext

from apps.audit import sealing, storage
from apps.audit.models import Event, Leaf, Log, Pending
from apps.tenants.scope import scope
from tests.audit.helpers import (
    drop_guards,
    execute,
    exported,
    key_of,
    log_of,
    record,
    seal,
    stored_fault,
    verdict,
)
from tests.database import dump

only_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="It has one writer")


def assert_gapless(person):
    with scope(person.organisation.id):
        events = sorted(Event.objects.values_list("pk", flat=True))
        assert sorted(Leaf.objects.values_list("event_id", flat=True)) == events
        assert sorted(Leaf.objects.values_list("position", flat=True)) == list(range(len(events)))
        assert (Log.objects.get().size, Pending.objects.count()) == (len(events), 0)
    assert stored_fault(person) == ""


def closing(work):
    def run():
        try:
            work()
        finally:
            connection.close()

    return run


def test_each_organisation_gets_its_own_log_in_the_order_of_time(owner, outsider, monkeypatch):
    record(owner, 20)
    seal()
    times = [it["created_at"] for it in exported(owner) if "created_at" in it]
    assert times == sorted(times)
    monkeypatch.setattr(sealing, "BATCH_SIZE", 3)
    record(owner, 10), record(outsider, 7)
    seal()
    assert_gapless(owner), assert_gapless(outsider)
    assert "not signed by this key" in verdict(exported(owner), key_of(outsider))


def test_an_idle_instance_looks_once_and_writes_nothing(owner):
    seal()
    before = dump()
    with CaptureQueriesContext(connection) as queries:
        assert not sealing.seal_slice()
    assert (len(queries), dump()) == (1, before)


def test_a_crash_half_way_leaves_nothing_behind(owner, monkeypatch):
    def crash(rows):
        insert(rows)
        raise SystemExit

    seal()
    record(owner, 5)
    before, insert = dump(), storage.insert_leaves
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(storage, "insert_leaves", crash) or seal()
    assert dump() == before
    seal()
    assert_gapless(owner)


@pytest.mark.django_db(transaction=True)
def test_two_sealers_beside_two_writers_give_one_log(owner, monkeypatch, caplog):
    monkeypatch.setattr(sealing, "BATCH_SIZE", 7)
    record(owner, 60)
    writing = closing(lambda: [record(owner, 2) for _ in range(20)])
    sealer = closing(lambda: [seal() for _ in range(10)])
    with ThreadPoolExecutor(4) as pool:
        for running in [pool.submit(it) for it in (sealer, sealer, writing, writing)]:
            running.result()
    seal()
    assert_gapless(owner)
    assert caplog.records == []


@only_postgresql
@pytest.mark.django_db(transaction=True)
def test_a_transaction_that_commits_late_holds_nothing_up_and_is_sealed(owner):
    written, release = Signal(), Signal()

    def slow():
        with transaction.atomic():
            record(owner, action="topic.renamed")
            written.set()
            release.wait(10)

    seal()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(closing(slow))
        assert written.wait(10)
        record(owner)
        assert exported(owner)[-2]["action"] == "topic.created"
        release.set()
        running.result()
    assert exported(owner)[-2]["action"] == "topic.renamed"
    assert_gapless(owner)


def test_a_damaged_log_is_not_signed_again_and_holds_up_no_other(owner, outsider):
    seal()
    kept = log_of(owner)
    drop_guards()
    where = f"organisation_id = '{owner.organisation.id}' AND position = {kept.size - 1}"
    execute(f"UPDATE audit_leaf SET hashes = commitment WHERE {where}")
    record(owner), record(outsider)
    seal()
    assert log_of(owner).checkpoint == kept.checkpoint
    assert log_of(owner).check_due_at > kept.check_due_at
    assert_gapless(outsider)


def test_a_new_instance_secret_keeps_the_key(owner, settings, monkeypatch):
    seal()
    key, kept = key_of(owner), log_of(owner).checkpoint
    monkeypatch.setenv("PCP_INSTANCE_SECRET", settings.SECRET_KEY)
    monkeypatch.setenv("PCP_NEW_INSTANCE_SECRET", "n" * 40)
    call_command("rotate_secret")
    settings.SECRET_KEY = "n" * 40
    lines = exported(owner)
    assert len(lines) - 2 == key.checkpoint(kept).size
    assert isinstance(verdict(lines, key, kept), dict)


@pytest.mark.django_db(transaction=True)
def test_events_from_before_the_log_are_salted_and_sealed(owner):
    agent = owner.new_party()
    agent.post("/agent/sessions", {})
    execute("DELETE FROM audit_pending")
    MigrationExecutor(connection).migrate([("audit", "0001_initial")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())
    seal()
    assert_gapless(owner)
    with scope(owner.organisation.id):
        salts = [bytes(it) for it in Event.objects.values_list("salt", flat=True)]
    assert (len(set(salts)), set(map(len, salts))) == (len(salts), {16})
    actions = {it["action"] for it in owner.get(f"/audit?party_id={agent.id}")["events"]}
    assert actions >= {"party.created", "session.created"}
