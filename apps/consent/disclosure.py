"""`disclose` is the only way that context leaves its owner."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

import orjson
from django.db import transaction

from apps.audit import services as audit
from apps.consent.grounds import Grounds, Terms
from apps.consent.protocol import aggregates, exposure, fields
from apps.consent.protocol.sieve import Verdict
from apps.consent.sifting import LARGEST_KEPT_PROFILE, opened, sift
from apps.constitutions import policy
from apps.constitutions.services.decisions import NO_CHANGE
from apps.context.protocol import profiles
from apps.context.protocol.dimensions import PERSONAL
from apps.context.protocol.flags import FLAGS
from apps.core import keys
from apps.core.sql import Database
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, organisation_key
from apps.tokens import scopes

# By person, from their ids and today's date. Apps that know of activity lie above this one.
Activity = Callable[[Collection[str], date], Mapping[str, aggregates.Counts]]
Only = tuple[str, ...] | None
DISCLOSED = "context.disclosed"
GOES = ("shared", "counted")


@dataclass
class Disclosure:
    terms: Terms
    person_id: str
    public: dict[str, Any] = field(default_factory=dict)
    preferences: dict[str, Any] = field(default_factory=dict)
    constraints: dict[str, bool] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    aggregates: dict[str, Any] = field(default_factory=dict)
    preference_meta: dict[str, Any] | None = None
    # For the person alone: it tells which fields they have.
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    def answer(self) -> dict[str, Any]:
        """All that the party may be given."""
        return {
            "consent_id": self.terms.id,
            "purpose": self.terms.purpose,
            "expires_at": self.terms.expires_at.replace(tzinfo=UTC),
            "public": self.public,
            "preferences": self.preferences,
            "constraints": self.constraints,
            "state": self.state,
            "aggregates": self.aggregates,
            "preference_meta": self.preference_meta,
        }

    @property
    def values(self) -> dict[str, Any]:
        """By the names under which consent is given."""
        live = {
            name if name in fields.LIVE else f"state.{name}": it for name, it in self.state.items()
        }
        return {**self.public, **self.preferences, **self.constraints, **live}


def disclose(
    actor: Actor,
    grounds: Grounds | None,
    now: datetime,
    *,
    database: Database | None = None,
    activity: Activity | None = None,
) -> Disclosure | None:
    """Builds the answer and audits it, in one statement. `None` if the party is not connected.

    When the actor is the person, who is looking through a party's eyes, nothing has left them
    and nothing is audited.
    """
    if grounds is None or not actor.may(scopes.CONTEXT):
        return None
    disclosure = _build(grounds, now, None)
    _add_activity([disclosure], activity, now)
    if actor.party_id is None and actor.member_id == disclosure.person_id:
        return disclosure
    database = database or Database()
    # On PostgreSQL the event alone is one statement, which needs no transaction around it.
    with nullcontext() if database.postgresql else transaction.atomic():
        audit.record(
            actor,
            DISCLOSED,
            grounds.terms.id,
            person_id=disclosure.person_id,
            details=_account(actor, grounds, disclosure),
            change=NO_CHANGE if database.postgresql else None,
            database=database,
        )
    return disclosure


@transaction.atomic(savepoint=False)
def disclose_each(
    actor: Actor,
    each: Sequence[Grounds],
    now: datetime,
    *,
    activity: Activity | None = None,
    only: Only = None,
) -> list[Disclosure]:
    """`disclose` for many of a party's people, in as few statements as for one.

    `only` narrows it further, for a list that shows little.
    """
    actor.require(scopes.CONTEXT)
    found = [_build(grounds, now, only) for grounds in each]
    _add_activity(found, activity, now)
    events = [
        (it.person_id, it.terms.id, _account(actor, grounds, it))
        for grounds, it in zip(each, found, strict=True)
    ]
    audit.record_each(actor, DISCLOSED, events)
    return found


def facts_for_rules(actor: Actor, grounds: Grounds | None, now: datetime) -> Mapping[str, Any]:
    """What `disclose` would give, for triggers. The decision's own event covers it.

    Hearsay has no say, or an agent could report a situation that hides a fact from a rule.
    """
    if grounds is None or not actor.may(scopes.CONTEXT):
        return {}
    passed = sift(grounds, now, hearsay=False).passed
    return {**passed["preferences"], **passed["public"], **passed["constraints"]}


def terms_for_party(grounds: Grounds, now: datetime) -> dict[str, Any]:
    """Without the fields that are kept back: even a note's name says something.

    A free name counts only while it has a value. One that was a private key was left out of the
    consent, and must look like any other that is empty.
    """
    terms, found = grounds.terms, sift(grounds, now)
    filled = {*found.passed["preferences"], *found.counted}
    return {
        "id": terms.id,
        "purpose": terms.purpose,
        "fields": [
            it
            for it in orjson.loads(terms.fields)
            if it in filled or (it in fields.FIXED and found.verdicts[it] in GOES)
        ],
        "expires_at": terms.expires_at.replace(tzinfo=UTC),
    }


def audit_name(organisation_id: str, name: str) -> str:
    """A note's name is the person's own text, which an event may not hold."""
    if not name.startswith(fields.NOTE):
        return name
    return f"{fields.NOTE}{keys.derive(organisation_key(organisation_id), name).hex()[:12]}"


def _build(grounds: Grounds, now: datetime, only: Only) -> Disclosure:
    found = sift(grounds, now, only=only)
    result = Disclosure(grounds.terms, grounds.subject.person_id, verdicts=dict(found.verdicts))
    for part, values in found.passed.items():
        setattr(result, part, dict(values))
    if result.preferences and found.meta:
        result.preference_meta = profiles.aged(found.meta, now)
    for name, items in found.counted.items():
        result.aggregates[name] = _count(name, items, now.date())
    live = [name for name, it in found.verdicts.items() if it == "shared" and name in fields.LIVE]
    if live and grounds.terms.kind != AGENT:
        result.state = _live_state(grounds, live, now)
    return result


def _add_activity(found: list[Disclosure], activity: Activity | None, now: datetime) -> None:
    wanting = [it for it in found if it.verdicts.get(fields.ACTIVITY) in GOES]
    if activity and wanting:
        counts = activity({it.person_id for it in wanting}, now.date())
        for it in wanting:
            it.aggregates[fields.ACTIVITY] = counts[it.person_id]


def _count(name: str, items: list[Any], today: date) -> aggregates.Counts:
    return (
        aggregates.of_progress(items, today) if name == fields.PROGRESS else {"total": len(items)}
    )


def _live_state(grounds: Grounds, names: list[str], now: datetime) -> dict[str, Any]:
    """The person's own word. What an agent reported of them is not theirs to have shared."""
    person = policy.person_from(grounds.subject.person_id, grounds.vault, now)
    context, found = person.state.context(hearsay=False), dict[str, Any]()
    for name in (it.removeprefix("state.") for it in names):
        if name == "protection_level":
            found[name] = person.protection_for(grounds.terms.party_id)
        elif name == "style":
            active = policy.active_for(
                grounds.subject, policy.setting_of(person), now, hearsay=False
            )
            found[name] = active.style(context)
        elif name in PERSONAL and name in context.personal:
            level = context.personal[name]
            found[name] = {"value": level.value, "intensity": level.intensity}
        elif values := context.situational.get(name):
            found[name] = list(values)
    return found


def _account(actor: Actor, grounds: Grounds, disclosure: Disclosure) -> dict[str, Any]:
    """Private context is opened only here, when the answer is already made."""
    sent, organisation_id = disclosure.values, actor.organisation_id
    sealed, text = grounds.terms.sealed_private, orjson.dumps(sent)
    is_small = len(text) + len(sealed or b"") <= LARGEST_KEPT_PROFILE
    weigh = _kept_weighing if is_small else _weighing
    influenced, exposed = weigh(grounds.vault[0], sealed, text) if sent else (0, 0)
    withheld = [
        name
        for name, verdict in disclosure.verdicts.items()
        if verdict != "shared" and name not in disclosure.aggregates
    ]
    return {
        "party_id": grounds.terms.party_id,
        "fields": [audit_name(organisation_id, it) for it in sent],
        "counted": list(disclosure.aggregates),
        "private_withheld": [fields.PRIVATE, *(audit_name(organisation_id, it) for it in withheld)],
        "private_fields_influenced": influenced,
        "private_fields_exposed": exposed,
    }


def _weighing(wrapped_key: bytes, sealed_private: bytes | None, answer: bytes) -> tuple[int, int]:
    private, sent = opened(wrapped_key, sealed_private), orjson.loads(answer)
    raised = {name: it for name, it in sent.items() if name in FLAGS}
    return exposure.influenced(private, raised), exposure.exposed(private, sent)


# Two counts are kept, under the encrypted column and the answer: nothing private in the clear.
_kept_weighing = lru_cache(maxsize=512)(_weighing)
