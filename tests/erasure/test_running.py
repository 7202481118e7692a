from datetime import timedelta
from itertools import count

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from apps.audit.models import Event, Log
from apps.audit.protocol import command
from apps.erasure import cascade, running, tasks
from apps.erasure.models import Erasure
from tests.database import tables_holding
from tests.erasure.helpers import close, erase, waiting, work

pytestmark = pytest.mark.usefixtures("in_scope")


class Crash(Exception):
    pass


@pytest.mark.django_db(transaction=True)
def test_it_ends_however_often_it_crashes(owner, agent, monkeypatch):
    monkeypatch.setattr(cascade, "BATCH_SIZE", 2)
    monkeypatch.setattr(running, "LEASE", timedelta())
    agent.say(*(f"Quokka {n}" for n in range(9)))
    erase(owner)
    for crashes in count():
        writes = count()

        def crash(execute, sql, *rest, writes=writes, allowed=crashes):
            if sql.startswith(("UPDATE", "DELETE")) and next(writes) > 2 * allowed:
                raise Crash
            return execute(sql, *rest)

        try:
            with connection.execute_wrapper(crash):
                work()
            break
        except Crash:
            continue
    assert crashes > 5
    assert not waiting()
    assert tables_holding("Quokka") == set()
    assert Event.objects.filter(action="member.erased").count() == 1


def test_a_repeated_task_does_nothing_and_a_lost_one_is_sent_again(owner, monkeypatch):
    monkeypatch.setattr(running, "SLICE_SECONDS", 0)
    sent = []
    monkeypatch.setattr(tasks.continue_erasure, "delay", lambda *ticket: sent.append(ticket[-1]))
    erasure_id = erase(owner).url.rpartition("/")[2]
    for _ in range(2):
        tasks.continue_erasure(owner.organisation.id, erasure_id, 0)
        tasks.resume_erasures()
    assert sent == [1]
    Erasure.objects.update(due_at=timezone.now())
    tasks.resume_erasures()
    assert sent == [1, 1]


def test_a_damaged_log_keeps_its_events_and_nothing_else(owner, agent):
    agent.say("Quokka")
    work()
    sound = Log.objects.get().checkpoint
    Log.objects.update(checkpoint="damaged")
    receipt = erase(owner).url
    work()
    assert tables_holding("Quokka") == set()
    assert Event.objects.filter(person_id=owner.member.id)
    assert "The audit log is damaged" in Client().get(receipt).text

    Log.objects.update(checkpoint=sound)
    assert Erasure.objects.exclude(due_at=None).update(due_at=timezone.now())
    work()
    assert not Event.objects.filter(person_id=owner.member.id)
    assert "damaged" not in Client().get(receipt).text
    assert Client().get(f"{receipt}/proof").status_code == 200


@pytest.mark.parametrize("closes", [False, True])
def test_the_receipt_verifies_against_a_kept_checkpoint(
    closes, admin, owner, agent, tmp_path, capsys
):
    agent.say("Hello")
    work()
    key, kept = (owner.get(f"/audit/{it}").text for it in ("key", "checkpoint"))
    receipt = (close(admin) if closes else erase(owner)).url
    assert "being removed" in Client().get(receipt).text
    work()
    assert Log.objects.get().checkpoint in Client().get(receipt).text
    for name, since in (("log", kept), ("proof", None)):
        (tmp_path / name).write_bytes(Client().get(f"{receipt}/{name}").getvalue())
        assert command.run(str(tmp_path / name), key, since) == 0
    assert ("organisation.closed at" if closes else "member.erased at") in capsys.readouterr().out
    assert "mem_" not in (tmp_path / "log").read_text()

    Erasure.objects.update(erased_at=timezone.now() - timedelta(31))
    assert Client().get(receipt).status_code == (200 if closes else 404)
    tasks.forget_receipts()
    assert Erasure.objects.exists() == closes


def test_an_open_organisation_has_no_receipt(owner):
    assert Client().get(f"/erased/{owner.organisation.id}/log").status_code == 404
