"""How much a person has recorded, week by week, for `disclose`."""

from datetime import date

from apps.consent.protocol import aggregates
from apps.recording.models import Session


def of_person(person_id: str, today: date) -> aggregates.Counts:
    """Sessions by the week in which they began, in UTC. The trash does not count."""
    sessions = Session.objects.filter(owner_id=person_id, archived_at=None)
    rows = list(sessions.values_list("created_at", "message_count"))
    counts = aggregates.of_days((began.date() for began, _ in rows), today)
    return {**counts, "messages": sum(messages for _, messages in rows)}
