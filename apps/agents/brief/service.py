"""Builds the brief. Every door calls `find` with the token, then `build` in the tenant scope."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from apps.agents.brief import context, found, mandates, memory, messaging, prompt, rules
from apps.agents.brief.manner import manner_for
from apps.agents.brief.payloads import BriefQuery
from apps.consent import grounds
from apps.consent.disclosure import facts_for_rules
from apps.constitutions import policy
from apps.context.protocol.protection import GUIDANCE
from apps.core.api import Answer
from apps.core.errors import Forbidden
from apps.core.sql import Database
from apps.recording.access import OpenSession, agent_session, lookup_with_session
from apps.tokens import scopes
from apps.tokens.authentication import Credential, authenticate
from apps.tokens.models import Kind

LOOKUP = lookup_with_session(
    "coalesce(%s, binding.session_id)",
    columns=mandates.COLUMN + messaging.COLUMNS + policy.VAULT + grounds.COLUMNS,
    joins=messaging.JOIN + policy.VAULT_JOIN + grounds.joins(),
)
CONSENT_AT = -grounds.WIDTH
VAULT_AT = CONSENT_AT - policy.VAULT.count(",")
PASSED_AT = VAULT_AT - messaging.WIDTH
MANDATES_AT = PASSED_AT - 1
NEEDS = {scopes.CONTEXT: "context", scopes.READ: "memory", scopes.SPEND: "mandates"}


def find(
    database: Database, secret: str, session_id: str | None, purpose: str | None
) -> Credential:
    """One round trip: the token, its session, the policy's revision, context and consent."""
    wanted = (session_id, *grounds.parameters(purpose, timezone.now()))
    return authenticate(database, secret, LOOKUP, wanted)


def build(credential: Credential, query: BriefQuery) -> Answer:
    actor = credential.actor
    if credential.kind == Kind.PERSONAL or actor.member_id is None:
        raise Forbidden(
            "Only an agent that acts for a person gets a brief.",
            "A stakeholder reads `/people/{id}/context`.",
        )
    session, subject = _place(credential, query.session_id)
    vault, now = credential.facts[VAULT_AT:CONSENT_AT], timezone.now()
    setting = policy.setting_from(actor.person_id, vault, now)
    consent = grounds.of(credential.facts[CONSENT_AT:], subject, vault)
    known = facts_for_rules(actor, consent, now)
    force = rules.in_force(subject, setting, now, known, query.injection_format)
    told = context.told(actor, consent, now)  # It is audited, so it comes after every refusal.
    manner = manner_for(actor, force.active, vault, now)
    recalled = memory.Memory()
    if session and actor.may(scopes.READ):
        recalled = memory.recall(actor, session, whole_topic=credential.kind == Kind.PARTY)
    bound_to = session.id if session and credential.kind == Kind.SESSION else None
    results = found.find(actor, query.q, bound_to)
    held = mandates.held_by(actor, credential.facts[MANDATES_AT])
    session_id = session.id if session else None
    passed = messaging.passed_to(actor, credential.facts[PASSED_AT:VAULT_AT], session_id)

    sections = [
        *passed.sections(),
        mandates.section(held),
        told.section(),
        found.section(results),
        *recalled.sections(),
    ]
    present = [*passed.lines(), *rules.lines(force), *manner.lines()]
    opening = "\n".join([force.injection, "", "# Now", *present])
    fitted = prompt.fit(opening.lstrip(), sections, query.budget)
    used = prompt.tokens_in(fitted.text)
    kept = len(recalled.messages) - fitted.dropped.get("messages", 0)
    return {
        "constitution": _constitution(force, told),
        "context": told.context,
        "protection_level": manner.level,
        "guidance": GUIDANCE[manner.level]._asdict(),
        "style": manner.style,
        "memory": {
            "session_id": session_id,
            "compaction": recalled.compaction,
            "topic_compactions": recalled.topic_compactions,
            "messages": recalled.messages[:kept][::-1],
            "found": results[: len(results) - fitted.dropped.get("found", 0)],
        },
        "mandates": held,
        "restraint": passed.restraint.plain(),
        "torches": passed.torches,
        "prompt": fitted.text,
        "budget": {
            "limit": query.budget,
            "used": used,
            "exceeded": used > query.budget,
            "dropped": fitted.dropped,
            "cut": fitted.cut,
        },
        "warnings": _left_out(credential),
    }


def _left_out(credential: Credential) -> list[str]:
    """By the scopes alone, so that it tells nothing of what is there."""
    return [
        f"The token lacks the scope `{scope}`, so `{part}` is empty. A new token can have it."
        for scope, part in NEEDS.items()
        if credential.kind == Kind.PARTY and not credential.actor.may(scope)
    ]


def _place(
    credential: Credential, session_id: str | None
) -> tuple[OpenSession | None, policy.Subject]:
    actor, facts = credential.actor, credential.facts[:MANDATES_AT]
    revision, _, own_session_id, *_ = facts
    if credential.kind == Kind.PARTY and session_id is None:
        return None, policy.Subject(actor.person_id, revision, (actor.party_id,))
    wanted = session_id or own_session_id
    session = agent_session(credential._replace(facts=facts), wanted, to_write=False)
    return session, session.subject


def _constitution(force: rules.InForce, told: context.Told) -> Mapping[str, Any]:
    active, code = force.active, force.active.code
    return {
        "csm1": code and code.micro,
        "token": code and told.token(active.labels[-1], code),
        "persona": code and code.persona,
        "adherence": code and code.adherence,
        "constitutions": active.labels,
        "rules": [
            {
                "id": it.id,
                "rule": it.rule,
                "weight": it.weight,
                "exceptions": it.exceptions,
                "constitution": label,
            }
            for it, label in force.rules
        ],
        "injection": force.injection,
        "problems": force.problems,
    }
