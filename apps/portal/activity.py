"""How much people have recorded, week by week, for `disclose`."""

from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from apps.consent.protocol import aggregates
from apps.core.sql import Database
from apps.tenants.scope import scoped_organisation

BEFORE = ", count(*) FILTER (WHERE created_at < %s)" * (aggregates.WEEKS + 1)
NOTHING = (0,) * (aggregates.WEEKS + 3)


def of_people(person_ids: Collection[str], today: date) -> dict[str, aggregates.Counts]:
    """Sessions by the week in which they began, in UTC. The trash does not count."""
    mondays = [datetime.combine(it, time.min, UTC) for it in aggregates.weeks_until(today)]
    rows = Database().fetch(
        f"""SELECT owner_id, count(*), CAST(sum(message_count) AS BIGINT) {BEFORE}
        FROM recording_session WHERE organisation_id = %s AND archived_at IS NULL
            AND owner_id IN ({", ".join(["%s"] * len(person_ids))})
        GROUP BY owner_id""",
        (*mondays, mondays[-1] + timedelta(weeks=1), scoped_organisation(), *person_ids),
        prepare=False,
    )
    by_person, found = {row[0]: row[1:] for row in rows}, {}
    for person_id in person_ids:
        total, messages, *before = by_person.get(person_id, NOTHING)
        weeks = [end - start for start, end in pairwise(before)]
        found[person_id] = aggregates.of_weeks(weeks, total, today) | {"messages": messages}
    return found
