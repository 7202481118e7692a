"""Salts and queues the earlier events, and has the database refuse changes to what is sealed.

SQLite drops a table's triggers when a migration rebuilds it. `tests/audit` would notice.
"""

from typing import Any

from django.db import migrations

ADOPT = """
    UPDATE audit_event SET salt = {salt}, party_id = CASE
        WHEN actor LIKE 'ai:%' THEN coalesce(
            (SELECT party_id FROM tokens_token token WHERE token.id = actor_token_id), '')
        WHEN substr(subject_id, 1, 4) = 'pty_' THEN subject_id
        ELSE '' END"""
SALT = {"postgresql": "uuid_send(gen_random_uuid())", "sqlite": "randomblob(16)"}
ENQUEUE = """
    INSERT INTO audit_pending (organisation_id, event_id)
    SELECT organisation_id, id FROM audit_event"""


def changed(*columns: str) -> str:
    return " OR ".join(f"NEW.{it} {{differs}} OLD.{it}" for it in columns)


EVENT = (
    *("id", "organisation_id", "action", "actor", "actor_member_id", "actor_token_id", "party_id"),
    *("person_id", "subject_id", "session_id", "topic_id", "details", "salt", "created_at"),
)
ERASED = "OLD.erased_by IS NULL AND NEW.erased_by > OLD.position AND NEW.event_id IS NULL"
IS_KEPT = """EXISTS (
    SELECT 1 FROM audit_log WHERE organisation_id = OLD.organisation_id AND NOT discarded)"""
REFUSED = {
    ("audit_event", "UPDATE"): changed(*EVENT),
    ("audit_event", "DELETE"): "EXISTS (SELECT 1 FROM audit_leaf WHERE event_id = OLD.id)",
    ("audit_leaf", "UPDATE"): f"""{changed("organisation_id", "position", "commitment", "hashes")}
        OR ({changed("event_id", "erased_by")}) AND NOT coalesce({ERASED}, false)""",
    ("audit_leaf", "DELETE"): IS_KEPT,
    ("audit_log", "UPDATE"): f"NEW.size < OLD.size OR {changed('organisation_id', 'origin')}",
    ("audit_log", "DELETE"): "OLD.size > 0 AND NOT OLD.discarded",
}
MESSAGE = "'The audit log is append-only.'"

POSTGRESQL = """
    CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF {condition} THEN
            RAISE integrity_constraint_violation USING MESSAGE = {message};
        END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER {name} AFTER {verb} ON {table} FOR EACH {each} EXECUTE FUNCTION {name}()"""
SQLITE = """
    CREATE TRIGGER {name} BEFORE {verb} ON {table} WHEN {condition}
    BEGIN SELECT RAISE(ABORT, {message}); END"""

# Emptying every table at once, as a flush does, leaves no log behind and so passes.
A_LOG_IS_LEFT = "EXISTS (SELECT 1 FROM audit_log WHERE size > 0)"
ONLY_POSTGRESQL = {
    ("audit_event", "TRUNCATE"): A_LOG_IS_LEFT,
    ("audit_leaf", "TRUNCATE"): A_LOG_IS_LEFT,
    ("audit_log", "TRUNCATE"): "EXISTS (SELECT 1 FROM audit_leaf)",
}
# INSERT OR REPLACE deletes without firing a trigger.
ONLY_SQLITE = {
    ("audit_leaf", "INSERT"): """EXISTS (SELECT 1 FROM audit_leaf WHERE event_id = NEW.event_id
        OR organisation_id = NEW.organisation_id AND position = NEW.position)"""
}


def guard(apps: Any, editor: Any) -> None:
    vendor = editor.connection.vendor
    editor.execute(ADOPT.format(salt=SALT[vendor]), None)
    editor.execute(ENQUEUE, None)
    template, own, differs = {
        "postgresql": (POSTGRESQL, ONLY_POSTGRESQL, "IS DISTINCT FROM"),
        "sqlite": (SQLITE, ONLY_SQLITE, "IS NOT"),
    }[vendor]
    for (table, verb), condition in (REFUSED | own).items():
        statement = template.format(
            name=f"{table}_guard_{verb.lower()}",
            table=table,
            verb=verb,
            each="STATEMENT" if verb == "TRUNCATE" else "ROW",
            condition=condition.format(differs=differs),
            message=MESSAGE,
        )
        editor.execute(statement, None)


def unguard(apps: Any, editor: Any) -> None:
    is_postgresql = editor.connection.vendor == "postgresql"
    for table, verb in REFUSED | (ONLY_POSTGRESQL if is_postgresql else ONLY_SQLITE):
        name = f"{table}_guard_{verb.lower()}"
        editor.execute(f"DROP FUNCTION {name} CASCADE" if is_postgresql else f"DROP TRIGGER {name}")


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_log"), ("tokens", "0001_initial")]

    operations = [migrations.RunPython(guard, unguard)]
