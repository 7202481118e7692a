import json

from django.db import connection, transaction

from apps.audit import checking, sealing
from apps.audit import services as audit
from apps.audit.models import Log
from apps.audit.protocol import verifying
from apps.audit.protocol.notes import Key
from apps.tenants.scope import scope


def record(person, count=1, action="topic.created", **options):
    with scope(person.organisation.id), transaction.atomic():
        for _ in range(count):
            audit.record(person.actor, action, **options)


def seal():
    while sealing.seal_slice():
        pass


def log_of(person):
    with scope(person.organisation.id):
        return Log.objects.get()


def stored_fault(person):
    with scope(person.organisation.id):
        while not (log := checking.check_batch()):
            pass
    return log.fault


def exported(person):
    seal()
    return [json.loads(line) for line in person.get("/audit/export").text.splitlines()]


def key_of(person):
    return Key.read(person.get("/audit/key").text)


def verdict(lines, key, since=None):
    """The counts of a sound export, or else the fault."""
    try:
        texts = (it if isinstance(it, str) else json.dumps(it) for it in lines)
        return dict(verifying.verify_export(texts, key, since and key.checkpoint(since)).counts)
    except verifying.Fault as fault:
        return str(fault)


def execute(*statements):
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def drop_guards():
    """As the database's owner could. For tests whose transaction is rolled back."""
    tables = ("audit_event", "audit_leaf", "audit_log")
    if connection.vendor == "postgresql":
        execute("SET CONSTRAINTS ALL IMMEDIATE")
        execute(*(f"ALTER TABLE {it} DISABLE TRIGGER USER" for it in tables))
    else:
        verbs = ("update", "delete", "insert")
        execute(*(f"DROP TRIGGER IF EXISTS {it}_guard_{verb}" for it in tables for verb in verbs))
