"""Mandates and transactions as pages show them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.utils import timezone

from apps.audit.admin import overview
from apps.audit.admin.display import named_members
from apps.core.sql import Database
from apps.mandates import selectors, storage
from apps.mandates.models import Mandate, Transaction
from apps.mandates.protocol import clauses, money, windows, wording
from apps.mandates.protocol.terms import Terms
from apps.tenants.models import Party


class Bar(NamedTuple):
    """A budget. Widths are in hundredths of it."""

    label: str
    left: str
    spent: str
    held: str
    spent_width: float
    held_width: float


class Node(NamedTuple):
    mandate: Mandate
    title: str
    holder: str
    status: str
    bars: list[Bar]
    children: list["Node"]


def names(ids: Iterable[str]) -> dict[str, str]:
    """Of members and agents. A pseudonym stands for itself."""
    wanted = set(ids)
    members: Any = named_members().filter(pk__in=wanted)
    found = dict(members.values_list("pk", "label"))
    found |= dict(Party.objects.filter(pk__in=wanted).values_list("pk", "name"))
    return {it: found.get(it, it) for it in wanted}


def holder_of(mandate: Mandate) -> str:
    return mandate.agent.name if mandate.agent else mandate.pseudonym or "The organisation’s budget"


def sentence(terms: Terms, agent_name: str | None) -> str:
    return wording.sentences(terms, agent_name, names(terms.member_ids))


def bars(position: selectors.Position) -> list[Bar]:
    terms, usage, found = position.link.terms, position.usages[-1], []
    currency = terms.spending_currency
    for name, room in clauses.left(terms, usage).items():
        is_period, limit = name == "per_period_limit", getattr(terms, name)
        spent, whole = (
            usage.in_period if is_period else usage.ever,
            money.minor_units(limit, currency),
        )
        span = wording.period(terms) if is_period else "in all"
        width = min(100, round(100 * spent / whole, 1))
        left, used, held = (money.words(it, currency) for it in (max(room, 0), spent, usage.held))
        held_width = min(100 - width, round(100 * usage.held / whole, 1))
        label = f"{money.words(limit, currency)} {span}"
        found.append(Bar(label, left, used, held, width, held_width))
    return found


def forest(mandates: Sequence[Mandate]) -> list[Node]:
    """Each under its parent, if that is among them."""
    positions, nodes = selectors.positions(mandates), {}
    roots: list[Node] = []
    for it in sorted(mandates, key=lambda mandate: (len(mandate.path), mandate.id)):
        position, holder = positions[it.id], holder_of(it)
        title = position.link.terms.name or holder
        shown = bars(position) if position.status != "revoked" else []
        nodes[it.id] = node = Node(it, title, holder, position.status, shown, [])
        (nodes[it.parent_id].children if it.parent_id in nodes else roots).append(node)
    return sorted(roots, key=lambda it: it.status in ("revoked", "expired"))


def chart(mandate: Mandate) -> overview.Chart:
    """Settled spend by the day of its approval. It reads sums, never transactions."""
    days, currency = overview.days_until(timezone.localdate()), mandate.currency
    zone = ZoneInfo(timezone.get_current_timezone_name())
    stretches = [(mandate.id, windows.SPENT, windows.midnight(day, zone)) for day in days]
    since = [*storage.sums(Database(), stretches), 0]
    drawn = overview.by_day(
        "Spend", days, {day: since[n] - since[n + 1] for n, day in enumerate(days)}
    )
    return drawn._replace(
        summary=f"{money.words(since[0], currency)} in the last {len(days)} days.",
        bars=[it._replace(value=money.text(it.value, currency)) for it in drawn.bars],  # type: ignore[arg-type]
        top=money.words(drawn.top, currency),  # type: ignore[arg-type]
    )


def amount_of(transaction: Transaction) -> str:
    return money.words(transaction.settled or transaction.amount, transaction.currency)


def rows(transactions: Iterable[Transaction]) -> list[tuple[Transaction, str, str]]:
    now = storage.clock()
    return [(it, amount_of(it), it.status_at(now)) for it in transactions]
