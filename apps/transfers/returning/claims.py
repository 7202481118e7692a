"""Which ids a file may keep.

An id is kept if it is the importer's, or if nobody here has had it. Otherwise the row gets a
stand-in, the same at each import, so that importing the file again still adds nothing.
"""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q

from apps.audit.models import NOT_ABOUT_A_SESSION, Event
from apps.core import keys
from apps.recording.models import Session, Topic
from apps.tenants.actors import Actor
from apps.tenants.models import TenantModel, organisation_key
from apps.tenants.scope import every_organisation

PREFIXES = {
    "Topic": "topic_",
    "Session": "ses_",
    "Message": "msg_",
    "BranchMessage": "alt_",
    "Compaction": "cmp_",
    "Token": "tok_",
}
ARE_UNIQUE = "ids are unique in the whole instance"


class Claims:
    def __init__(self, actor: Actor) -> None:
        self.person_id = actor.person_id
        self._key = keys.derive(organisation_key(actor.organisation_id), f"ids {actor.person_id}")

    def stand_in(self, model: type[TenantModel], given: str, within: str = "") -> str:
        digest = keys.derive(self._key, f"{within} {given}").hex()[:32]
        return f"{PREFIXES[model.__name__]}0_{digest}"

    def own(self, model: type[Topic | Session], ids: Iterable[str]) -> dict[str, Any]:
        """The importer's rows that these ids mean, locked."""
        meant = {it: it for it in ids}
        meant |= {self.stand_in(model, it): it for it in meant}
        mine = model.objects.filter(pk__in=meant, owner_id=self.person_id)
        return {meant[row.pk]: row for row in mine.order_by("pk").select_for_update(no_key=True)}

    def for_new(self, model: type[Topic | Session], ids: Collection[str]) -> dict[str, str]:
        """Someone else's deleted id is not free: links to it, and its events, are still about."""
        others = events_about(model, ids).exclude(person_id=self.person_id)
        with every_organisation(because=ARE_UNIQUE):
            taken = {*model._base_manager.filter(pk__in=ids).values_list("pk", flat=True), *others}
        return {
            it: it if _fits(model, it) and it not in taken else self.stand_in(model, it)
            for it in ids
        }

    def for_parts(self, model: Any, parts: dict[str, str]) -> dict[str, str]:
        """`parts` names each one's session. Those that it holds already are left out."""
        spares = {it: self.stand_in(model, it, session) for it, session in parts.items()}
        rows = model._base_manager.filter(pk__in=[*parts, *spares.values()])
        with every_organisation(because=ARE_UNIQUE):
            holders = dict(rows.values_list("pk", "session_id"))
        return {
            it: it if _fits(model, it) and it not in holders else spares[it]
            for it, session in parts.items()
            if holders.get(it) != session and spares[it] not in holders
        }


def _fits(model: type[TenantModel], given: str) -> bool:
    """Or a session could pose as a member or a party, wherever ids of all kinds meet."""
    return given.startswith(PREFIXES[model.__name__])


def events_about(model: type[TenantModel], ids: Collection[str]) -> Any:
    """A query of the ids that have events."""
    column = "session_id" if model is Session else "subject_id"
    indexed = Q() if model is Session else NOT_ABOUT_A_SESSION
    events = Event.objects.filter(indexed, **{f"{column}__in": ids})
    return events.values_list(column, flat=True).distinct()


def once_here(model: type[TenantModel], ids: Collection[str]) -> set[str]:
    with every_organisation(because=ARE_UNIQUE):
        return set(events_about(model, ids))
