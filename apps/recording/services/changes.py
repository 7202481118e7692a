"""Applies and audits changes to a topic or a session."""

from typing import Any

from django.utils import timezone

from apps.audit import services as audit
from apps.recording.models import Session, Topic
from apps.recording.services import titles
from apps.tenants.actors import Actor

# The verb for a field, or its verbs for turning off and on. Other fields are `updated`.
VERBS: dict[str, Any] = {
    "title": "renamed",
    "archived": ("restored", "archived"),
    "public": ("unshared", "shared"),
    "shared": ("unshared", "shared"),
}


def record(actor: Actor, item: Topic | Session, verb: str, **details: Any) -> None:
    is_session = isinstance(item, Session)
    audit.record(
        actor,
        f"{item._meta.model_name}.{verb}",
        item.id,
        person_id=item.owner_id,
        session_id=item.id if is_session else None,
        topic_id=item.topic_id if isinstance(item, Session) else item.id,
        details=details,
    )


def apply(actor: Actor, item: Topic | Session, wanted: dict[str, Any]) -> None:
    """The item is locked. What already has the wanted value is not a change."""
    changed = {name: value for name, value in wanted.items() if getattr(item, name) != value}
    if not changed:
        return
    now = timezone.now()
    columns = {**changed, "updated_at": now}
    if "title" in changed:
        columns |= titles.columns(changed["title"])
        if isinstance(item, Session):
            columns["unindexed"] = True
    if "archived" in changed:
        columns["archived_at"] = now if columns.pop("archived") else None
    for name, value in columns.items():
        setattr(item, name, value)
    item.save(update_fields=list(columns))
    for name in [name for name in VERBS if name in changed]:
        verb = VERBS[name]
        record(actor, item, verb if isinstance(verb, str) else verb[changed[name]])
    if others := sorted(changed.keys() - VERBS.keys()):
        record(actor, item, "updated", fields=others)
