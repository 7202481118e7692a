"""The overview's figures and charts. They read sessions' counters, never the messages."""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from typing import Any

from django.db.models import Count, DateField, Q, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from apps.audit.admin.display import named_members
from apps.audit.admin.overview import DAYS, Chart, Figure, by_day, days_until, ranking
from apps.recording.models import Session

PEOPLE_RANKED = 8


def overview(sessions_url: str) -> Iterator[Figure | Chart]:
    days = days_until(timezone.now().date())
    since = datetime.combine(days[0], time.min, UTC)
    sizes = {"sessions": Count("*"), "messages": Sum("message_count")}
    people: list[Any] = list(
        Session.objects.values("owner_id")
        .annotate(**sizes, in_use=Count("owner_id", Q(last_message_at__gte=since)))
        .annotate(open=Count("owner_id", Q(public=True, archived_at=None)))
        .order_by("-messages", "owner_id")
    )

    def total(name: str) -> int:
        return sum(person[name] for person in people)

    yield Figure(
        "Sessions", total("sessions"), f"{total('in_use'):,} used in {DAYS} days", sessions_url
    )
    yield Figure("Messages", total("messages"), "the trash included", f"{sessions_url}?o=-5")
    public = f"{sessions_url}?sharing=public&place=workspace"
    yield Figure("Public sessions", total("open"), "open to anyone with the link", public)

    # A cast, as SQLite would call back into Python to truncate each row's time.
    recent = Session.objects.filter(created_at__gte=since)
    daily: Any = recent.values(day=Cast("created_at", DateField())).annotate(**sizes)
    yield by_day("Sessions started", days, {row["day"]: row["sessions"] for row in daily})
    title = "Messages, by their session's first day"
    yield by_day(title, days, {row["day"]: row["messages"] for row in daily})

    busiest = {it["owner_id"]: it["messages"] for it in people[:PEOPLE_RANKED] if it["messages"]}
    names: Any = named_members().in_bulk(busiest)
    pairs = [(names[member_id].label, count) for member_id, count in busiest.items()]
    summary = "Those who have stored the most." if pairs else "Nobody has recorded anything yet."
    yield ranking("Messages by person", summary, pairs)
