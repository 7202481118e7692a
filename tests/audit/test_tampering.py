import json
import subprocess

import pytest
from django.db import IntegrityError, connection, transaction

from apps.audit import checking, sealing
from apps.audit import log as logs
from apps.audit.models import Event, Leaf, Log
from apps.audit.protocol import command, entries
from apps.audit.protocol.exports import Chain
from apps.tenants.scope import scope
from tests.audit.helpers import (
    drop_guards,
    execute,
    exported,
    key_of,
    record,
    stored_fault,
    verdict,
)
from tests.instance import RETINUE

SEVENTH = "(SELECT event_id FROM audit_leaf WHERE position = 7)"
COLUMNS = ", ".join(it.column for it in Event._meta.fields if it.name != "id")


@pytest.fixture
def lines(owner, monkeypatch):
    """Entries 5 to 11 are the owner's own, and there are 12."""
    monkeypatch.setattr(checking, "BATCH_SIZE", 5)
    with scope(owner.organisation.id):
        record(owner, 12 - Event.objects.count(), "message.appended", details={"count": 1})
    return exported(owner)


def bare(entry, **more):
    return {name: entry[name] for name in ("index", "commitment", "link")} | more


def renumbered(lines):
    return [it | {"index": n} for n, it in enumerate(lines[:-1])] + lines[-1:]


def relinked(lines):
    chain = Chain()
    return [it | {"link": chain.add(it)} for it in renumbered(lines)[:-1]] + lines[-1:]


def recommitted(entry):
    return entry | {"commitment": entries.commitment_of(entry).hex()}


def at_seven(change):
    return lambda lines: [*lines[:7], change(lines[7]), *lines[8:]]


def swapped(lines):
    return [*lines[:7], lines[8], lines[7], *lines[9:]]


edited = at_seven(lambda it: recommitted(it | {"action": "topic.created"}))
IN_THE_FILE = {
    "edited": at_seven(lambda it: it | {"details": {"count": 2}}),
    "edited with its commitment": edited,
    "given another field": at_seven(lambda it: it | {"note": "Approved"}),
    "given a field twice": at_seven(lambda it: '{"action": "x", ' + json.dumps(it)[1:]),
    "made bare": at_seven(bare),
    "made bare but still speaking": at_seven(lambda it: bare(it, action="topic.created")),
    "passed off as erased": at_seven(lambda it: bare(it, erased_by=9)),
    "not JSON": at_seven(lambda it: json.dumps(it)[:50]),
    "not an object": at_seven(lambda it: [1]),
    "deleted": lambda lines: lines[:7] + lines[8:],
    "deleted and renumbered": lambda lines: renumbered(lines[:7] + lines[8:]),
    "reordered": swapped,
    "reordered and renumbered": lambda lines: renumbered(swapped(lines)),
    "inserted": lambda lines: lines[:7] + lines[6:],
    "inserted and renumbered": lambda lines: renumbered(lines[:7] + lines[6:]),
    "truncated": lambda lines: lines[:7],
    "truncated but for the checkpoint": lambda lines: lines[:7] + lines[-1:],
}


def test_each_change_to_an_export_is_caught_and_its_entry_named(lines, owner):
    key = key_of(owner)
    assert verdict(lines, key)["whole"] >= 7
    for name, change in IN_THE_FILE.items():
        assert str(verdict(change(lines), key)).startswith("Entry 7 "), name
    for name in (*entries.OUTLINE, *entries.OBJECTS, "private", "salts", "hidden", "commitment"):
        changed = at_seven(lambda it, name=name: it | {name: "00"})(lines)
        assert str(verdict(changed, key)).startswith("Entry 7 "), name
    assert verdict([*lines, lines[7]], key).startswith("Entry 12 was added")
    assert verdict(relinked([*lines[:12], *lines[11:]]), key).startswith("Entry 12 was added")


def test_a_forger_who_mends_the_links_is_caught_by_the_signatures(lines, owner):
    key = key_of(owner)
    assert "rewritten" in verdict(relinked(edited(lines)), key)
    assert "rewritten" in verdict(relinked(swapped(lines)), key)
    assert "receipt" in verdict(relinked(at_seven(bare)(lines)), key)
    record(owner)
    later = exported(owner)
    assert "receipt" in verdict(
        [*later[:12], later[-1] | {"checkpoint": lines[-1]["checkpoint"]}], key
    )


IN_THE_DATABASE = {
    "edited": [f"""UPDATE audit_event SET details = '{{"count": 2}}' WHERE id = {SEVENTH}"""],
    "hidden from its person": [f"UPDATE audit_event SET person_id = '' WHERE id = {SEVENTH}"],
    "event deleted": [f"DELETE FROM audit_event WHERE id = {SEVENTH}"],
    "leaf deleted": ["DELETE FROM audit_leaf WHERE position = 7"],
    "leaf edited": ["UPDATE audit_leaf SET commitment = hashes WHERE position = 7"],
    "reordered": [
        f"UPDATE audit_leaf SET position = {new} WHERE position = {old}"
        for old, new in ((7, 99), (8, 7), (99, 8))
    ],
    "inserted": [
        "UPDATE audit_leaf SET position = position + 100 WHERE position >= 7",
        "UPDATE audit_leaf SET position = position - 99 WHERE position >= 100",
        f"INSERT INTO audit_event (id, {COLUMNS}) "
        f"SELECT 'evt_0', {COLUMNS} FROM audit_event LIMIT 1",
        "INSERT INTO audit_leaf (organisation_id, position, commitment, hashes, event_id) "
        "SELECT organisation_id, 7, commitment, hashes, 'evt_0' FROM audit_leaf WHERE position = 6",
    ],
    "truncated": ["DELETE FROM audit_leaf WHERE position >= 7"],
    "truncated with its size": [
        "DELETE FROM audit_leaf WHERE position >= 7",
        "UPDATE audit_log SET size = 7",
    ],
}


@pytest.mark.parametrize("name", IN_THE_DATABASE)
def test_each_change_in_the_database_is_refused_or_else_caught(name, lines, owner):
    with pytest.raises(IntegrityError, match="append-only"):
        execute(*IN_THE_DATABASE[name])
    assert stored_fault(owner) == ""
    drop_guards()
    execute(*IN_THE_DATABASE[name])
    assert stored_fault(owner).startswith("Entry 7 ")
    found = verdict(exported(owner), key_of(owner))
    assert found.startswith("The entries were rewritten" if name == "reordered" else "Entry 7 ")


def test_the_database_refuses_to_empty_or_replace(lines, owner):
    tables = ("audit_event", "audit_leaf", "audit_log")
    statements = [f"DELETE FROM {it}" for it in tables] + ["UPDATE audit_log SET size = 1"]
    if connection.vendor == "postgresql":
        execute("SET CONSTRAINTS ALL IMMEDIATE")
        statements += [f"TRUNCATE {it}" for it in tables]
    else:
        statements += ["INSERT OR REPLACE INTO audit_leaf SELECT * FROM audit_leaf LIMIT 1"]
    for statement in statements:
        with pytest.raises(IntegrityError, match="append-only"):
            execute(statement)


def test_an_event_that_is_slipped_in_or_passed_off_as_erased_is_caught(lines, owner, in_scope):
    with transaction.atomic():
        execute(IN_THE_DATABASE["inserted"][2])
        assert stored_fault(owner) == "Events were added straight in the database: 1."
        transaction.set_rollback(True)
    event_id = Leaf.objects.get(position=7).event_id
    Leaf.objects.filter(position=7).update(event_id=None, erased_by=9)
    Event.objects.filter(pk=event_id).delete()
    for fault in (stored_fault(owner), verdict(exported(owner), key_of(owner))):
        assert fault == "Entry 7 is marked as erased, but the log records no such erasure."


def test_a_whole_rewrite_with_the_real_key_shows_against_a_kept_checkpoint(lines, owner, in_scope):
    key, kept = key_of(owner), owner.get("/audit/checkpoint").text
    assert stored_fault(owner) == ""
    record(owner)
    assert isinstance(verdict(exported(owner), key, kept), dict)
    drop_guards()
    execute(*IN_THE_DATABASE["edited"], "DELETE FROM audit_leaf")
    execute(
        "INSERT INTO audit_pending (organisation_id, event_id) "
        "SELECT organisation_id, id FROM audit_event"
    )
    Log.objects.update(size=0, checkpoint=logs.head().signer().checkpoint(0, logs.tree_at(0).root))
    assert verdict(owner.get("/audit/export").text.splitlines(), key, kept).startswith("Entry 0 ")
    sealing.seal_batch()
    assert isinstance(verdict(exported(owner), key), dict)
    assert "rewritten" in verdict(exported(owner), key, kept)
    assert "rewritten" in stored_fault(owner)


def test_the_command_needs_no_instance(lines, owner, tmp_path):
    (tmp_path / "audit.jsonl").write_text(owner.get("/audit/export").text)
    done = subprocess.run(
        [RETINUE, "audit_verify", "audit.jsonl", "--key", key_of(owner).text],
        cwd=tmp_path,
        env={"HOME": str(tmp_path), "DATABASE_URL": "nonsense"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout[:15], done.stderr) == (0, "OK. 12 entries ", "")
    assert [it.name for it in tmp_path.iterdir()] == ["audit.jsonl"]


def test_the_command_reads_files_as_people_save_them(lines, owner, tmp_path, capsys):
    def run(text, key, *since, encoding="utf-8", newline="\n"):
        paths = [str(tmp_path / name) for name in ("file", "key", "since")]
        for path, content in zip(paths, (text, key, *since), strict=False):
            (tmp_path / path).write_text(content, encoding, newline=newline)
        status = command.main([paths[0], "--key", paths[1], *["--since", paths[2]] * len(since)])
        return status, "".join(capsys.readouterr())

    export, key, kept = (owner.get(f"/audit/{it}").text for it in ("export", "key", "checkpoint"))
    proof = owner.get(f"/audit/{lines[7]['id']}/proof").json
    for encoding in ("utf-8-sig", "utf-16"):
        status, said = run(f"{export}\n", key, kept, encoding=encoding, newline="\r\n")
        assert (status, "The first 12 are" in said) == (0, True)
    for indent in (None, 2):
        assert "is entry 7 of 12" in run(json.dumps(proof, indent=indent), key)[1]
    for change in ({"entry": lines[8]}, {"entry": bare(lines[7])}, {"hashes": proof["hashes"][1:]}):
        assert run(json.dumps(proof | change), key)[0] == 1
    assert run(export.replace('"count":1', '"count":2'), key)[0] == 1
    assert run("", key)[0] == run("\x00\x01", key)[0] == run(export, key, kept[:60])[0] == 1
    assert run(export, key[:-6])[0] == command.main(["absent", "--key", key]) == 2
    assert command.main([str(tmp_path / "file"), "--key", key, "--since", kept]) == 0
