"""A mandate read back in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from apps.mandates.protocol import clauses, money
from apps.mandates.protocol.terms import ADMINS, DAY, PRINCIPAL, Authority, Terms


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def duration(seconds: int) -> str:
    units = {"day": seconds >= 2 * DAY and DAY, "hour": 3600, "minute": 60, "second": 1}
    name, size = next((name, it) for name, it in units.items() if it and seconds % it == 0)
    return f"{seconds // size:,} {name}{'s' * (seconds != size)}"


def period(terms: Terms) -> str:
    if terms.period == "rolling":
        return f"in any {duration(terms.period_duration_seconds).removeprefix('1 ')}"
    return f"each calendar {terms.period} ({terms.time_zone or 'UTC'})"


def sentences(terms: Terms, holder: str | None, names: Mapping[str, str]) -> str:
    """A budget has no `holder`. `names` are those of the members that it mentions, by id."""
    granted = "; and ".join(_authority(it, terms.spending_currency) for it in terms.authorities)
    rest = [*_limits(terms), *_bans(terms), *_approvals(terms, names)]
    if holder is None:
        holder, rest = "An agent under this budget", [*rest, _grantors(terms, names)]
    return " ".join([f"{holder} may {granted}.", *rest])


def _grantors(terms: Terms, names: Mapping[str, str]) -> str:
    if terms.open_to is None:
        who = "Any member"
    else:
        named = [names.get(it, "a former member") for it in terms.open_to]
        who = f"Only {listed(['admins', *named])}"
    return f"{who} may grant from the budget, and all their agents share it."


def _authority(it: Authority, currency: str) -> str:
    words = "do anything" if it.action.lower() in ("any", "*") else it.action.replace("_", " ")
    if it.permitted_categories:
        words += f" {listed(it.permitted_categories, 'or')}"
    if it.permitted_vendors:
        words += f" from {listed(it.permitted_vendors, 'or')}"
    parts = [words]
    if it.prohibited_vendors:
        parts.append(f"never from {listed(it.prohibited_vendors, 'or')}")
    parts += [f"with {name} {listed(values, 'or')}" for name, values in it.constraints.items()]
    if it.max_amount:
        parts.append(f"for up to {money.words(it.max_amount, currency)}")
    if it.max_duration_days:
        parts.append(f"for up to {duration(it.max_duration_days * DAY)}")
    if it.max_total_value:
        parts.append(f"for a contract of up to {money.words(it.max_total_value, currency)}")
    if it.requires_approval:
        parts.append("always with approval")
    elif it.requires_approval_above is not None:
        parts.append(f"with approval above {money.words(it.requires_approval_above, currency)}")
    return ", ".join(parts)


def _limits(terms: Terms) -> Iterator[str]:
    def at(moment: datetime) -> str:
        local = moment.astimezone(ZoneInfo(terms.time_zone or "UTC"))
        return f"{local.day} {local:%B %Y, %H:%M %Z}"

    currency = terms.spending_currency
    spans = [
        (terms.per_transaction_limit, "at a time"),
        (terms.per_period_limit, period(terms)),
        (terms.cumulative_lifetime_limit, "in all"),
    ]
    if limits := [f"{money.words(limit, currency)} {span}" for limit, span in spans if limit]:
        yield f"It may spend up to {listed(limits)}."
    else:
        yield f"It spends {currency}, with no budget of its own."
    if terms.refunds_restore_budget:
        yield "Refunds can be spent again."
    dates = {"starts": terms.effective_from, "ends": terms.effective_until}
    if said := [f"{verb} on {at(moment)}" for verb, moment in dates.items() if moment]:
        yield f"The mandate {listed(said)}."


def _bans(terms: Terms) -> Iterator[str]:
    if terms.blocked_categories:
        yield f"It may never spend on {listed(terms.blocked_categories, 'or')}."
    for it in terms.prohibitions:
        least = (it.counterparty_standing or "").removeprefix("below:").lower()
        causes = [it.category and f"in {it.category}", least and f"with a vendor below {least}"]
        action = "act" if it.action == "any" else it.action.replace("_", " ")
        yield f"It may never {action} {listed([it for it in causes if it], 'or')}".rstrip() + "."
    if terms.required_categories:
        yield f"It should keep to {listed(terms.required_categories, 'or')}."
    standing, trust = terms.counterparty_standing_minimum, terms.counterparty_trust_minimum
    needs = [
        standing != "NEUTRAL" and f"a standing of at least {standing.lower()}",
        trust and f"a trust of at least {trust.normalize():f}",
        terms.require_counterparty_passport and "a verified identity",
        *terms.require_counterparty_attestation,
    ]
    if any(needs):
        yield f"Vendors need {listed([str(it) for it in needs if it])}."
    yield f"It may {'' if terms.max_delegation_depth else 'not '}hand a part on to another agent."


def _approvals(terms: Terms, names: Mapping[str, str]) -> Iterator[str]:
    currency, threshold = terms.spending_currency, terms.escalation_threshold
    cases = [] if threshold is None else [f"anything above {money.words(threshold, currency)}"]
    if (most := clauses.largest_commitment(terms)) is not None:
        large = f"one commitment above {money.words(most, currency)}"
        if terms.on_large_commitment == "modify":
            yield f"It is told to reduce {large}."
        else:
            cases.append(large)
    cases += {4: ["each new kind of transaction"], 5: ["any vendor not named here"]}.get(
        terms.adherence, []
    )
    cases += ["spending that drifts from its habits"] * terms.escalate_on_drift
    if cases:
        yield f"Approval is needed for {listed(cases)}."
    if cases or any(
        it.requires_approval or it.requires_approval_above is not None for it in terms.authorities
    ):
        known = {PRINCIPAL: "the grantor", ADMINS: "the admins", **names}
        turns = ", then ".join(
            f"{known.get(it.target, 'a former member')} for "
            f"{duration(it.timeout_seconds or terms.escalation_timeout_seconds)}"
            for it in terms.levels
        )
        ending = "goes ahead, flagged" if terms.allows_on_timeout else "is blocked"
        yield f"A request waits for {turns}; with no answer it {ending}."
