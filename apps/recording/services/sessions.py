from typing import Any

from django.db import transaction

from apps.core.text import single_line
from apps.recording.access import (
    OpenSession,
    access_session,
    access_topic,
    agent_sessions,
    own_sessions,
)
from apps.recording.models import Mode, Session
from apps.recording.payloads import MAX_SESSION_TITLE
from apps.recording.services import changes, titles
from apps.recording.services.cleaning import Cleaner, screened
from apps.tenants.actors import Actor
from apps.tokens import scopes

DEFAULT_TITLE = "New Session"


@transaction.atomic
def create(
    actor: Actor, *, title: str = "", topic_id: str | None = None, mode: str = Mode.WILD
) -> Session:
    titles.lock_titles(actor)
    session = Session(
        organisation_id=actor.organisation_id,
        owner_id=actor.person_id,
        topic=access_topic(actor, topic_id, lock=True, live=True) if topic_id else None,
        started_by_id=actor.party_id,
        mode=mode,
    )
    title = Cleaner(OpenSession.of(session)).text(single_line(title)) or DEFAULT_TITLE
    session.title = _unused_title(actor, session, title)
    session.title_key = session.title.casefold()
    session.save(force_insert=True)
    changes.record(actor, session, "created")
    return session


@transaction.atomic
def update(actor: Actor, session_id: str, **wanted: Any) -> Session:
    topic_id = wanted.get("topic_id")
    topic = access_topic(actor, topic_id, lock=True) if topic_id else None
    session = access_session(actor, session_id, lock=True)
    if topic and topic.id != session.topic_id:
        access_topic(actor, topic.id, live=True)
    subject, topic_id = OpenSession.of(session).subject, wanted.get("topic_id", session.topic_id)
    changes.apply(actor, session, screened(subject, topic_id, wanted, title=MAX_SESSION_TITLE))
    return session


def suggest_title(actor: Actor, opened: OpenSession, title: str) -> tuple[str, list[str]]:
    """Gives the title that now holds, and warnings. The caller holds `lock_titles`."""
    cleaner = Cleaner(opened)
    title = titles.cut(cleaner.text(single_line(title)), MAX_SESSION_TITLE)
    if title in ("", opened.title):
        return opened.title, []
    if not (actor.may(scopes.RENAME) or actor.may(scopes.MANAGE)):
        return opened.title, ["The title was not changed: this token may not rename the session."]
    session = access_session(actor, opened.id, lock=True)
    changes.apply(actor, session, {"title": _unused_title(actor, session, title)})
    return session.title, cleaner.warnings


def _unused_title(actor: Actor, session: Session, title: str) -> str:
    # A number after an agent's title must not tell it of sessions that it may not read.
    sessions = agent_sessions(actor) if actor.party_id else own_sessions(actor)
    siblings = sessions.filter(topic_id=session.topic_id).exclude(pk=session.pk)
    return titles.unused_among(siblings, title, MAX_SESSION_TITLE)
