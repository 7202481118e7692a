"""The steps of a decision that a mandate answers for. Each mandate of a chain has its own say."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from apps.mandates.protocol import money
from apps.mandates.protocol.names import fold, matches
from apps.mandates.protocol.terms import DAY, STANDINGS, Authority, Purchase, Terms

# Changed terms come before an approval, which binds the terms that it was shown.
STRICTNESS = {"pass": 0, "warn": 1, "escalate": 2, "modify": 3, "block": 4}
CONSTITUTION, AGENT = 4, 6  # The steps whose words are the person's own business.
_UNFAMILIAR = {
    4: "It is the first of its kind.",
    5: "Only vendors that the mandate names go through without approval.",
}


class Link(NamedTuple):
    """A mandate, in a chain that runs from the root to the one that is used."""

    id: str
    version: int
    terms: Terms
    agent_id: str | None = None
    person_id: str | None = None
    is_organisations: bool = False
    is_revoked: bool = False
    grantors: tuple[str, ...] = ()
    granted_at: datetime | None = None
    known_kinds: frozenset[str] = frozenset()

    @property
    def is_budget(self) -> bool:
        return self.is_organisations and not self.agent_id


class Usage(NamedTuple):
    """In minor units, the whole subtree's."""

    held: int = 0
    in_period: int = 0
    ever: int = 0


class Counterparty(NamedTuple):
    """What the organisation says of a vendor. These defaults are an unknown one's."""

    standing: str = "NEUTRAL"
    trust: Decimal = Decimal(0)
    has_passport: bool = False
    attestations: Sequence[str] = ()
    categories: Sequence[str] = ()


class Clause(NamedTuple):
    step: int
    clause: str
    result: str = "pass"
    message: str = ""
    mandate_id: str | None = None


def decision_of(clauses: Iterable[Clause]) -> str:
    worst = max({it.result for it in clauses}, key=STRICTNESS.__getitem__, default="pass")
    return "allow" if worst in ("pass", "warn") else worst


def status_of(link: Link, now: datetime) -> str:
    start, end = link.terms.effective_from, link.terms.effective_until
    if link.is_revoked:
        return "revoked"
    if end and end <= now:
        return "expired"
    return "pending" if start and now < start else "active"


def judge(
    link: Link, usage: Usage, purchase: Purchase, other: Counterparty, now: datetime
) -> list[Clause]:
    """Steps 1, 2, 3 and 5."""
    status = status_of(link, now)
    said = "has not started" if status == "pending" else f"is {status}"
    categories = [*filter(None, [purchase.category]), *other.categories]
    found = [
        _check(1, "validity", status == "active", f"The mandate {said}."),
        *_authority(link.terms, purchase, categories),
        *_prohibitions(link.terms, purchase, other, categories),
        *_limits(link.terms, usage, purchase),
        *_counterparty(link.terms, other, categories),
        *_thresholds(link.terms, purchase),
    ]
    if link.terms.adherence == 4:
        is_known = kind_of(purchase) in link.known_kinds
        found.append(_check(5, "adherence", is_known, _UNFAMILIAR[4], "escalate"))
    return [Clause(*it[:4], link.id) for it in found]


def unfamiliar(chain: Sequence[Link], purchase: Purchase, adherence: int) -> Iterator[Clause]:
    """Under a constitution's adherence. What an agent named for its deputy does not count."""
    if adherence not in _UNFAMILIAR:
        return
    by_people = (it for it in chain if it.is_organisations or it.grantors[0] == it.person_id)
    authorities = (it for link in by_people for it in link.terms.authorities)
    is_familiar = (
        kind_of(purchase) in chain[-1].known_kinds
        if adherence == 4
        else any(covers(it.action, purchase.action) and _names(it, purchase) for it in authorities)
    )
    if not is_familiar:
        yield Clause(CONSTITUTION, "constitution", "escalate", _UNFAMILIAR[adherence])


def _names(authority: Authority, purchase: Purchase) -> bool:
    return fold(purchase.vendor) in map(fold, authority.permitted_vendors or ())


def is_open_to(budget: Terms, member_id: str | None) -> bool:
    return budget.open_to is None or member_id in budget.open_to


def kind_of(purchase: Purchase) -> str:
    text = f"{fold(purchase.action)}\n{fold(purchase.category or '')}"
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def left(terms: Terms, usage: Usage) -> dict[str, int]:
    """Under each of its budgets. Below zero when more was captured than held."""
    budgets = {
        "per_period_limit": (terms.per_period_limit, usage.in_period),
        "cumulative_lifetime_limit": (terms.cumulative_lifetime_limit, usage.ever),
    }
    return {
        name: money.minor_units(limit, terms.spending_currency) - spent - usage.held
        for name, (limit, spent) in budgets.items()
        if limit
    }


def utilisation(terms: Terms, usage: Usage) -> Decimal:
    """Of its tightest budget."""
    shares = (
        1 - money.decimal(units, terms.spending_currency) / getattr(terms, name)
        for name, units in left(terms, usage).items()
    )
    return max(shares, default=Decimal(0))


def largest_commitment(terms: Terms) -> int | None:
    if terms.max_single_commitment_pct is None or terms.per_period_limit is None:
        return None
    limit = money.minor_units(terms.per_period_limit, terms.spending_currency)
    return int(limit * terms.max_single_commitment_pct)


def _check(step: int, name: str, holds: object, message: str, otherwise: str = "block") -> Clause:
    return Clause(step, name) if holds else Clause(step, name, otherwise, message)


def _cap(step: int, name: str, amount: Decimal, limit: Decimal, currency: str) -> Clause:
    if amount <= limit:
        return Clause(step, name)
    asked, most = money.words(amount, currency), money.words(limit, currency)
    if step == 5:
        return Clause(step, name, "escalate", f"{asked} is above {most}, so it needs approval.")
    return Clause(step, name, "block", f"{asked} is above the limit of {most}.")


def covers(action: str, asked: str) -> bool:
    return fold(action) == "any" or matches([action], asked)


def _authority(terms: Terms, purchase: Purchase, categories: list[str]) -> list[Clause]:
    """Authorities are alternatives: the most lenient of those for the action counts."""
    tried = [
        list(_under(it, purchase, categories, terms.adherence))
        for it in terms.authorities
        if covers(it.action, purchase.action)
    ]
    if not tried:
        return [Clause(1, "authority", "block", "No authority of the mandate covers this action.")]
    return min(tried, key=lambda found: max(STRICTNESS[it.result] for it in found))


def _under(
    authority: Authority, purchase: Purchase, categories: list[str], adherence: int
) -> Iterator[Clause]:
    amount, currency, vendor = purchase.amount, purchase.currency, purchase.vendor
    yield Clause(1, "authority")
    for name, allowed in authority.constraints.items():
        holds = name in purchase.constraints and matches(allowed, purchase.constraints[name])
        message = f"`constraints.{name}` must be one of: {', '.join(allowed)}."
        yield _check(1, f"constraints.{name}", holds, message)
    if days := authority.max_duration_days:
        holds = (purchase.duration_seconds or 0) <= days * DAY
        yield _check(1, "max_duration_days", holds, f"It may last {days} days at most.")
    if authority.max_amount:
        yield _cap(2, "max_amount", amount, authority.max_amount, currency)
    if authority.max_total_value:
        total = max(amount, purchase.total_value or amount)
        yield _cap(2, "max_total_value", total, authority.max_total_value, currency)
    if authority.permitted_vendors:
        holds = matches(authority.permitted_vendors, vendor)
        yield _check(3, "permitted_vendors", holds, "The vendor is not among those permitted.")
    if authority.prohibited_vendors:
        holds = not matches(authority.prohibited_vendors, vendor)
        yield _check(3, "prohibited_vendors", holds, "The vendor is prohibited.")
    if permitted := authority.permitted_categories:
        holds = any(matches(permitted, it) for it in categories)
        message = f"The category must be one of: {', '.join(permitted)}."
        yield _check(3, "permitted_categories", holds, message)
    if authority.requires_approval:
        yield Clause(5, "requires_approval", "escalate", "This action always needs approval.")
    if authority.requires_approval_above is not None:
        yield _cap(
            5, "requires_approval_above", amount, authority.requires_approval_above, currency
        )
    if adherence == 5:
        yield _check(5, "adherence", _names(authority, purchase), _UNFAMILIAR[5], "escalate")


def _prohibitions(
    terms: Terms, purchase: Purchase, other: Counterparty, categories: list[str]
) -> Iterator[Clause]:
    for number, it in enumerate(terms.prohibitions):
        causes = {}
        if it.category:
            is_of_it = any(matches([it.category], name) for name in categories)
            causes[f" in the category {it.category}"] = is_of_it
        if least := (it.counterparty_standing or "").removeprefix("below:"):
            causes[f" with a vendor below {least}"] = _is_below(other.standing, least)
        cause = next((text for text, holds in causes.items() if holds), None) if causes else ""
        is_clear = cause is None or not covers(it.action, purchase.action)
        yield _check(1, f"prohibitions.{number}", is_clear, f"This is prohibited{cause}.")


def _limits(terms: Terms, usage: Usage, purchase: Purchase) -> Iterator[Clause]:
    amount, currency = purchase.amount, purchase.currency
    if terms.per_transaction_limit:
        yield _cap(2, "per_transaction_limit", amount, terms.per_transaction_limit, currency)
    units = money.minor_units(amount, currency)
    for name, room in left(terms, usage).items():
        if units <= room:
            yield Clause(2, name)
        else:
            span = "for this period" if name == "per_period_limit" else "in all"
            message = f"Only {money.words(max(room, 0), currency)} is left {span}."
            yield Clause(2, name, "block", message)
    if usage.ever + usage.held + units > money.MAX_BOOKS:
        yield Clause(2, "books", "block", "The mandate's books are full. Ask for a new one.")


def _is_below(standing: str, least: str) -> bool:
    return STANDINGS.index(standing) < STANDINGS.index(least)


def _counterparty(terms: Terms, other: Counterparty, categories: list[str]) -> Iterator[Clause]:
    holds = other.standing != "BLOCKED"
    holds &= not _is_below(other.standing, terms.counterparty_standing_minimum)
    message = f"The vendor's standing is {other.standing}, which is too low."
    yield _check(3, "counterparty_standing_minimum", holds, message)
    if terms.counterparty_trust_minimum:
        holds = other.trust >= terms.counterparty_trust_minimum
        message = "The organisation does not trust the vendor enough."
        yield _check(3, "counterparty_trust_minimum", holds, message)
    if terms.require_counterparty_passport:
        message = "The organisation has not verified who the vendor is."
        yield _check(3, "require_counterparty_passport", other.has_passport, message)
    if wanted := terms.require_counterparty_attestation:
        missing = [it for it in wanted if fold(it) not in map(fold, other.attestations)]
        message = f"The vendor lacks: {', '.join(missing)}."
        yield _check(3, "require_counterparty_attestation", not missing, message)
    if terms.blocked_categories:
        holds = not any(matches(terms.blocked_categories, it) for it in categories)
        yield _check(3, "blocked_categories", holds, "The category is blocked.")
    if terms.required_categories:
        holds = any(matches(terms.required_categories, it) for it in categories)
        otherwise = "escalate" if terms.escalate_on_drift else "warn"
        message = "The category is not one that the mandate prefers."
        yield _check(3, "required_categories", holds, message, otherwise)


def _thresholds(terms: Terms, purchase: Purchase) -> Iterator[Clause]:
    amount, currency = purchase.amount, purchase.currency
    if terms.escalation_threshold is not None:
        yield _cap(5, "escalation_threshold", amount, terms.escalation_threshold, currency)
    if (most := largest_commitment(terms)) is not None:
        holds = money.minor_units(amount, currency) <= most
        message = f"One commitment should take {money.words(most, currency)} of the budget at most."
        otherwise = terms.on_large_commitment if most else "escalate"
        yield _check(5, "max_single_commitment_pct", holds, message, otherwise)
