"""Topics and sessions. One that the importer has already is left as it is."""

from typing import Any

from django.utils import timezone

from apps.core.text import single_line
from apps.recording.models import Session, Topic
from apps.recording.payloads import MAX_DESCRIPTION, MAX_SESSION_TITLE, MAX_TOPIC_TITLE
from apps.recording.services import changes, reinstating, titles
from apps.transfers.models import Entry, Outcome
from apps.transfers.returning.claims import once_here
from apps.transfers.returning.rows import SessionRow, TitledRow, TopicRow
from apps.transfers.returning.step import Step

NOT_SHARED = "What was public or shared came back private. Share it again if you wish."
STILL_PUBLIC = "Sessions that were public are public here too, so that their links go on working."
NOT_BOUND = "Topics came back without their constitutions. Choose them again."
NEW_IDS = "Some sessions got new ids and recording URLs, since theirs cannot be used here."


def read_topics(step: Step) -> None:
    rows = step.rows(TopicRow)
    own = step.claims.own(Topic, rows)
    step.work.counts["others"] += len(own)
    new_ids = step.claims.for_new(Topic, [it for it in rows if it not in own])
    cleaner = step.cleaner(Session(owner=step.work.owner, mode="exact"))  # Hooks alone, as ever.
    for given, topic_id in new_ids.items():
        row = rows[given]
        with step.alone(given):
            title = titles.cut(cleaner.text(single_line(row.title)), MAX_TOPIC_TITLE)
            topic = Topic.objects.create(
                id=topic_id,
                description=cleaner.text(row.description)[:MAX_DESCRIPTION],
                **titles.columns(title or "Imported topic"),
                **_columns(step, row),
            )
            changes.record(step.actor, topic, "created")
            step.work.counts["others"] += 1
            step.note("topic", 1)
            step.work.warn(*[NOT_SHARED] * row.shared, *[NOT_BOUND] * bool(row.constitution))


def read_sessions(step: Step) -> None:
    work, rows = step.work, step.rows(SessionRow)
    topics = step.claims.own(Topic, {row.topic_id for row in rows.values() if row.topic_id})
    chosen = Topic.objects.filter(pk=work.job.topic_id or "", archived_at=None).first()
    own = step.claims.own(Session, rows)
    new_ids = step.claims.for_new(Session, [it for it in rows if it not in own])
    purging = Session.with_purging.filter(pk__in=new_ids.values()).values_list("pk", flat=True)
    leaving, known = set(purging), once_here(Session, new_ids)
    listed = set(step.sessions(own))  # A zip may hold one session twice.
    new = []
    for given, row in rows.items():
        if given in own:
            if given not in listed:
                work.report(Outcome.UNCHANGED, session=own[given])
        elif new_ids[given] in leaving:
            step.fail(given, "Its earlier copy is being deleted. Import it again in a minute.")
        else:
            with step.alone(given):
                session = _draft(step, row, new_ids[given], topics.get(row.topic_id or "", chosen))
                # Only a move to a new home keeps a link alive. Here, it may have been ended.
                session.public = row.public and step.is_pcp and session.id == given not in known
                work.warn(*[STILL_PUBLIC if session.public else NOT_SHARED] * row.public)
                work.warn(*[NEW_IDS] * (session.id != given))
                work.report(Outcome.ADDED, session=session)
                new.append(session)
    for session in Session.objects.bulk_create(new):
        changes.record(step.actor, session, "created")
        if session.public:
            changes.record(step.actor, session, "shared")


def _draft(step: Step, row: SessionRow, session_id: str, topic: Topic | None) -> Session:
    session = Session(
        id=session_id,
        topic=topic,
        mode=row.mode,
        last_message_at=row.last_message_at,
        uncompacted=False,  # Its own compactions are still to come.
        **_columns(step, row),
    )
    title = titles.cut(step.cleaner(session).text(single_line(row.title)), MAX_SESSION_TITLE)
    session.title = title or "Imported chat"
    session.title_key = session.title.casefold()
    return session


def _columns(step: Step, row: TitledRow) -> dict[str, Any]:
    return {
        "organisation_id": step.actor.organisation_id,
        "owner": step.work.owner,
        "created_at": row.created_at,
        "updated_at": row.updated_at or row.created_at,
        "archived_at": timezone.now() if row.archived else None,
    }


def retire_numbers(step: Step) -> None:
    """After the messages: the ordinals of a deleted ending are not used again."""
    numbers = {
        row["id"]: row["last_ordinal"]
        for row in step.given.values()
        if isinstance(row, dict)
        and type(row.get("last_ordinal")) is int
        and type(row.get("id")) is str
    }
    for given, session in step.sessions(numbers).items():
        is_sound = session.last_ordinal < numbers[given] <= reinstating.highest_number(session)
        if is_sound and step.is_new(session):
            Session.objects.filter(pk=session.pk).update(
                last_ordinal=numbers[given], unindexed=True
            )


def offer_for_compaction(step: Step) -> None:
    grown = Entry.objects.filter(job=step.work.job, added__gt=0)
    new = grown.filter(outcome=Outcome.ADDED).values("session")
    sessions = Session.objects.filter(pk__in=grown.values("session"))
    sessions.exclude(pk__in=new, compactions__automatic=True).update(uncompacted=True)
