"""How much a person has recorded, week by week, for `disclose`."""

from datetime import UTC, date, datetime, time

from django.db.models import Count, Sum

from apps.consent.protocol import aggregates
from apps.recording.models import Session


def of_person(person_id: str, today: date) -> aggregates.Counts:
    """Sessions by the week in which they began, in UTC. The trash does not count."""
    sessions = Session.objects.filter(owner_id=person_id, archived_at=None)
    since = datetime.combine(aggregates.weeks_until(today)[0], time.min, UTC)
    recent = sessions.filter(created_at__gte=since).values_list("created_at", flat=True)
    totals = sessions.aggregate(total=Count("pk"), messages=Sum("message_count", default=0))
    return aggregates.of_days((began.date() for began in recent), today) | totals
