import json
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts import members
from apps.audit import erasing, reading, tasks
from apps.audit.models import Event
from apps.audit.readers import ADMIN
from apps.core.errors import Invalid
from apps.tenants.scope import scope
from tests.audit.helpers import exported, key_of, log_of, record, seal, stored_fault, verdict
from tests.database import dump, tables_holding


def finish(step, *arguments):
    while step(*arguments):
        pass


def test_a_persons_events_go_sealed_or_not_and_the_log_verifies(
    owner, colleague, admin, in_scope, monkeypatch
):
    monkeypatch.setattr(erasing, "BATCH_SIZE", 4)
    for person in (owner, colleague) * 3:
        record(person, action="context.state.changed")
    seal()
    kept = log_of(owner).checkpoint
    record(owner, 3)
    theirs = Event.objects.filter(person_id=owner.member.id)
    gone, others = list(theirs), list(Event.objects.exclude(pk__in=theirs).order_by("pk").values())
    finish(erasing.erase_person, owner.member.id)
    for event in gone:
        assert tables_holding(event.id) == tables_holding(repr(bytes(event.salt))[2:-1]) == set()
    assert (
        list(Event.objects.exclude(action="log.bodies_removed").order_by("pk").values()) == others
    )
    assert stored_fault(owner) == ""
    for reader in (colleague, admin):
        lines = exported(reader)
        assert verdict(lines, key_of(reader), kept)["erased"] == len(gone)
        assert owner.member.id not in json.dumps(lines)
    removals = admin.get("/audit?action=log.bodies_removed")["events"]
    assert sum(it["details"]["count"] for it in removals) == len(gone)
    before = dump()
    assert (erasing.erase_person(owner.member.id), dump()) == (False, before)


def test_an_organisations_events_go_and_no_others(admin, outsider, in_scope):
    record(admin, 3)
    theirs, count = exported(outsider), len(exported(admin)) - 1
    finish(erasing.erase_organisation)
    assert verdict(exported(admin), key_of(admin)) == {"erased": count, "whole": 1}
    assert (stored_fault(admin), exported(outsider)) == ("", theirs)
    erasing.discard_log()
    assert not {it for it in tables_holding(admin.organisation.id) if it.startswith("audit")}
    assert (stored_fault(outsider), exported(outsider)) == ("", theirs)


def test_an_export_that_an_erasure_overtakes_still_verifies(owner, in_scope, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_SIZE", 5)
    record(owner, 10)
    seal()
    chunks = reading.export(ADMIN)
    start = next(chunks)
    finish(erasing.erase_person, owner.member.id)
    assert verdict((start + b"".join(chunks)).decode().splitlines(), key_of(owner))["erased"] > 5


def test_retention_is_confirmed_and_erases_only_what_is_older(admin, outsider, monkeypatch):
    long_ago = timezone.now() - timedelta(days=40)
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: long_ago)
        record(admin, 3), record(outsider, 3)
    monkeypatch.setattr(tasks.erase_expired_batch, "delay", tasks.erase_expired_batch)

    def erased(**fields):
        form = {"name": "First", "trash_retention_days": 30, **fields}
        said = admin.browser.post("/admin/tenants/organisation/", form).text
        tasks.erase_expired_events()
        return verdict(exported(admin), key_of(admin)).get("erased", 0), "erases 3 audit" in said

    assert erased() == erased(event_retention_days=50) == (0, False)
    assert erased(event_retention_days=1, erase_after_1="on") == (0, False)
    assert erased(event_retention_days=30) == (0, True)
    assert erased(event_retention_days=30, erase_after_30="on") == (3, False)
    assert "erased" not in verdict(exported(outsider), key_of(outsider))
    with scope(admin.organisation.id), pytest.raises(Invalid, match="30 to"):
        members.update_organisation(admin.actor, event_retention_days=29)
