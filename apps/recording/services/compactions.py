import orjson
from django.db import transaction

from apps.audit import services as audit
from apps.recording.access import OpenSession, access_session, session_in_trash
from apps.recording.models import Compaction
from apps.recording.payloads import NewCompaction
from apps.recording.services.cleaning import MAX_NAME, Cleaner, Fingerprints
from apps.tenants.actors import Actor


def draft(actor: Actor, session: OpenSession, given: NewCompaction, cleaner: Cleaner) -> Compaction:
    fields = {name: cleaner.json(value) for name, value in given}
    fields |= {name: fields[name][:MAX_NAME] for name in ("provider", "base_model")}
    text = orjson.dumps(fields, option=orjson.OPT_SORT_KEYS).decode()
    return Compaction(
        organisation_id=actor.organisation_id,
        session_id=session.id,
        fingerprint=Fingerprints(actor, session.id).of("compaction", text),
        **fields,
    )


@transaction.atomic
def store(actor: Actor, compaction: Compaction) -> Compaction:
    session = compaction.session = access_session(actor, compaction.session_id, lock=True)
    if session.archived:
        raise session_in_trash()
    compaction.save(force_insert=True)
    audit.record(
        actor,
        "compaction.recorded",
        compaction.id,
        session_id=session.id,
        topic_id=session.topic_id,
    )
    return compaction
