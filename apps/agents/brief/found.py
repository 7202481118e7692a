"""What the brief's `q` finds in the sessions that the token may read."""

from apps.agents.brief.prompt import Entry, Rank, Section
from apps.core.api import Answer
from apps.core.payloads import row, validate
from apps.search import services
from apps.search.payloads import ResultRow, SearchQuery
from apps.tenants.actors import Actor
from apps.tokens import scopes

LONGEST_WHOLE = 1000


def find(actor: Actor, q: str, bound_to: str | None) -> list[Answer]:
    if not (q.strip() and actor.may(scopes.READ)):
        return []
    found = services.search(actor, validate(SearchQuery, {"q": q}), bound_to=bound_to)
    return [
        row(ResultRow, it) | {"content": it.text if len(it.text) <= LONGEST_WHOLE else it.snippet}
        for it in found.results
    ]


def section(results: list[Answer]) -> Section:
    entries = [
        Entry(
            Rank.BACKGROUND,
            f"{it['role'] or it['kind']}, {it['at']:%Y-%m-%d}",
            {"session": it["session_title"], "text": it["content"]},
        )
        for it in results
    ]
    return Section("found", "Found in the record, best first", entries)
