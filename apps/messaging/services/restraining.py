"""Suspends, resumes and constrains agents. Only the person lifts a constraint."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import orjson
from django.db.transaction import atomic
from django.utils import timezone

from apps.audit import services as audit
from apps.constitutions import restraints
from apps.constitutions.models import AgentRestraint
from apps.constitutions.protocol.restraints import SUSPENSIONS, lost_by_override, tightened
from apps.core.errors import Conflict, Forbidden, NotFound, RateLimited
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.messaging import directory
from apps.messaging.protocol.payloads import ConstraintPropagate
from apps.messaging.protocol.wording import Detail
from apps.tenants.actors import Actor
from apps.tenants.models import Party

KIND = "suspension"
BY_PERSON = "person"
WAITS_FOR = timedelta(days=90)
MAX_CONSTRAINT_BYTES = 8 * 1024  # They go into every brief.

_GRAVITY = ["", *SUSPENSIONS]


def _locked(agent: Party) -> AgentRestraint:
    rows = AgentRestraint.objects.select_for_update()
    return rows.get_or_create(organisation_id=agent.organisation_id, party=agent)[0]


def _record(actor: Actor, action: str, agent: Party, **details: str | int) -> None:
    audit.record(actor, action, agent.id, person_id=agent.person_id, details=details)


def constrain(actor: Actor, child: Party, payload: ConstraintPropagate) -> None:
    row, given = _locked(child), payload.entries()
    held = restraints.of(row.suspension, row.constraints).constraints
    replaced = {it.kind for it in payload.constraints if payload.propagation_mode == "override"}
    if lost := lost_by_override(held, given, replaced):
        raise Conflict(
            f"The override would loosen `{lost[0].type}`, and constraints only tighten.",
            "Use `merge`, or ask the agent's person to lift its constraints.",
            code="CONSTRAINT_LOOSENED",
        )
    text = orjson.dumps([list(it) for it in tightened(held, given)])
    if len(text) > MAX_CONSTRAINT_BYTES:
        raise Conflict(
            f"An agent's constraints take at most {MAX_CONSTRAINT_BYTES // 1024} KiB together.",
            "Send fewer, or ask the agent's person to lift the old ones.",
        )
    row.constraints = text.decode()
    row.save(update_fields=["constraints"])
    _record(actor, "agent.constrained", child, count=len(given))


@atomic
def lift(actor: Actor, party_id: str) -> None:
    agent = directory.access_agent(actor, party_id)
    AgentRestraint.objects.filter(pk=agent.pk).update(constraints="[]")
    _record(actor, "agent.unconstrained", agent)


def suspend(actor: Actor, agent: Party, cause: str, details: Sequence[Detail] = ()) -> bool:
    """Whether that is news: a graver cause is never replaced by a lesser."""
    row = _locked(agent)
    if _GRAVITY.index(cause) <= _GRAVITY.index(row.suspension):
        return False
    row.suspension, row.suspended_at = cause, timezone.now()
    row.save(update_fields=["suspension", "suspended_at"])
    _record(actor, "agent.suspended", agent, cause=cause)
    _withdraw_question(agent)
    if cause != BY_PERSON:
        means = "It can neither act nor spend until you, or its parent agent, resume it."
        question = inbox.Question(
            f"{agent.name} has stopped. {SUSPENSIONS[cause]}",
            [*details, ("What it means", means)],
            yes="Resume it",
            no="Keep it stopped",
            facts={"party_id": agent.id, "since": row.suspended_at.isoformat()},
        )
        with suppress(RateLimited):
            inbox.ask(
                str(agent.person_id),
                question,
                kind=KIND,
                asker_id=_asker(agent),
                waits_for=WAITS_FOR,
            )
    return True


@atomic
def suspend_own(actor: Actor, party_id: str) -> None:
    suspend(actor, directory.access_agent(actor, party_id), BY_PERSON)


@atomic
def resume_own(actor: Actor, party_id: str) -> None:
    agent = directory.access_agent(actor, party_id)
    if row := AgentRestraint.objects.select_for_update().filter(party=agent).first():
        _resume(actor, agent, row)


@atomic
def resume_child(actor: Actor, child_id: str) -> None:
    parent = directory.access_agent(actor, actor.party_id)
    children = directory.obeying(directory.address_of(parent.id))
    child = directory.reachable(parent).filter(pk=child_id, pk__in=children).first()
    if child is None:
        raise NotFound("child agent")
    if restraints.of_agent(parent.id).suspension:
        raise suspended()
    row = _locked(child)
    if row.suspension == BY_PERSON:
        raise Forbidden("Its person suspended it, and only they resume it.", "Ask them.")
    _resume(actor, child, row)


@inbox.on_accept(KIND)
def resume_from_inbox(actor: Actor, item: Item, _: dict[str, str]) -> None:
    facts = inbox.question_of(item).facts
    agent = directory.access_agent(actor, facts["party_id"])
    row = _locked(agent)
    if row.suspended_at and row.suspended_at.isoformat() != facts["since"]:
        raise Conflict("It has stopped again since then, for another cause. See Messages.")
    _resume(actor, agent, row)


def suspended() -> Forbidden:
    return Forbidden(
        "The agent is suspended, and may send nothing but escalations.",
        "Wait until the parent or the person resumes it.",
        code="AGENT_SUSPENDED",
    )


def _resume(actor: Actor, agent: Party, row: AgentRestraint) -> None:
    if row.suspension:
        row.suspension, row.suspended_at = "", None
        row.save(update_fields=["suspension", "suspended_at"])
        _withdraw_question(agent)
        _record(actor, "agent.resumed", agent)


def _asker(agent: Party) -> str:
    """Not the agent's id: its other questions must not crowd this one out."""
    return f"stop_{agent.id}"


def _withdraw_question(agent: Party) -> None:
    waiting = inbox.waiting_for(str(agent.person_id)).filter(asker_id=_asker(agent))
    inbox.withdraw(waiting.values_list("pk", flat=True))
