"""A transaction that waits for people. Approval, denial and timeout race under the tree's lock.

Each mandate that asks for approval is a stage with its own chain, so nobody below can route
round the approvers of a mandate above.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import orjson
from django.db.transaction import atomic

from apps.accounts import mail
from apps.audit import services as audit
from apps.constitutions import restraints
from apps.constitutions.protocol.pdp import Request
from apps.core.errors import Conflict, RateLimited
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.mandates import trees
from apps.mandates.models import Mandate, Transaction, Turn
from apps.mandates.protocol import clauses, money, receipts, wording
from apps.mandates.protocol.clauses import AGENT, Clause, Link
from apps.mandates.protocol.terms import ADMINS, PRINCIPAL, Purchase
from apps.mandates.services import judging, ledger
from apps.mandates.trees import Tree
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Party, Role

_RESTRAINED = {"amount", "total_value", "currency", "vendor", "category"}
KIND = "spending"
NOBODY = Clause(5, "approvers", "block", "It needs approval, and there is nobody who may give it.")
DENIED = Clause(5, "denied", "block", "An approver said no.")
TIMED_OUT = Clause(5, "timeout", "block", "Nobody answered in time.")
TAKEN_BACK = Clause(5, "withdrawn", "block", "It was taken back before anyone answered.")
APPROVED = Clause(5, "approved", "pass", "It was approved.")
UNANSWERED = Clause(5, "unanswered", "warn", "Nobody answered, and the mandate then allows it.")

Step = tuple[set[str], int]  # Approvers, and the seconds until the next are asked too.


def plan(tree: Tree, transaction: Transaction, found: Sequence[Clause]) -> list[Turn]:
    """Empty if some stage has nobody to answer it."""
    asking = {it.mandate_id for it in found if it.result == "escalate"}
    links = [it for it in tree.chain if it.id in asking]
    if tree.locked.separates_approver and not links:
        links = [next(it for it in tree.chain if it.agent_id)]
    stages = [(_steps(tree, it), it.id in asking and it.terms.allows_on_timeout) for it in links]
    if None in asking:  # A constitution or the agent asks, and both speak to the person.
        person = {str(tree.leaf.person_id)}
        stages.append(([(person, tree.leaf.terms.escalation_timeout_seconds)], False))
    turns = []
    for stage, (steps, is_lenient) in enumerate(stages):
        if not steps:
            return []
        opens_at, closes_at = tree.now, tree.now + timedelta(seconds=sum(it[1] for it in steps))
        for approver_ids, seconds in steps:
            turns += [
                Turn(
                    organisation_id=transaction.organisation_id,
                    transaction=transaction,
                    stage=stage,
                    approver_id=it,
                    opens_at=opens_at,
                    closes_at=closes_at,
                    allows_on_timeout=is_lenient,
                )
                for it in approver_ids
            ]
            opens_at += timedelta(seconds=seconds)
    return turns


def _steps(tree: Tree, link: Link) -> list[Step]:
    people = Member.objects.filter(removed_at=None).exclude(role=Role.STAKEHOLDER)
    if tree.locked.separates_approver:
        grantors = [by for it in tree.chain if it.agent_id for by in it.grantors]
        people = people.exclude(pk__in=[*grantors, tree.leaf.person_id])

    def named(target: str) -> set[str]:
        if target == PRINCIPAL:
            target = ADMINS if link.is_organisations else str(link.person_id)
        rows = people.filter(role=Role.ADMIN) if target == ADMINS else people.filter(pk=target)
        return set(rows.values_list("pk", flat=True))

    usual = link.terms.escalation_timeout_seconds
    steps = [(named(it.target), it.timeout_seconds or usual) for it in link.terms.levels]
    if tree.locked.separates_approver and not any(ids for ids, _ in steps):
        steps = [(named(ADMINS), steps[0][1])]
    return [it for it in steps if it[0]]


def holding(tree: Tree, hold: timedelta) -> dict[str, Any]:
    end = tree.now + hold
    return {"status": "held", "approved_at": tree.now, "expires_at": end, "due_at": end}


def waiting(tree: Tree, turns: Sequence[Turn], hold: timedelta) -> dict[str, Any]:
    """The reservation ends when silence would block. If it would allow, it outlasts the wait."""
    strict = [it.closes_at for it in turns if not it.allows_on_timeout]
    moments = [at for it in turns for at in (it.opens_at, it.closes_at) if at > tree.now]
    end = min(strict) if strict else max(it.closes_at for it in turns) + hold
    return {"status": "escalated", "expires_at": end, "due_at": min(moments)}


def begin(tree: Tree, transaction: Transaction, turns: list[Turn], answer: dict[str, Any]) -> None:
    Turn.objects.bulk_create(turns)
    _put(tree, transaction, turns, answer)


def _put(
    tree: Tree, transaction: Transaction, turns: Sequence[Turn], answer: Mapping[str, Any]
) -> None:
    due = {it.approver_id for it in turns if it.opens_at <= tree.now and not it.item_id}
    agent = Party.objects.get(pk=str(tree.leaf.agent_id))
    # In the order of their ids, since asking locks each of them.
    for approver in Member.objects.filter(pk__in=due, removed_at=None).order_by("pk"):
        question = _question(agent, transaction, answer, approver.id == agent.person_id)
        closes_at = max(it.closes_at for it in turns if it.approver_id == approver.id)
        item, _ = inbox.ask(
            approver.id,
            question,
            kind=KIND,
            asker_id=agent.id,
            about=transaction.id,
            waits_for=closes_at - tree.now,
        )
        transaction.turns.filter(approver_id=approver.id).update(item_id=item.id)
        _record(tree, transaction, Actor.system(agent.organisation_id), "escalation.sent")
        if approver.user.email_confirmed:
            wait = wording.duration(max(1, int((closes_at - tree.now).total_seconds())))
            facts = {"title": question.title, "item_id": item.id, "wait": wait}
            mail.send_after_commit(approver.user.email, "escalation", **facts)


def _question(
    agent: Party, transaction: Transaction, answer: Mapping[str, Any], is_own: bool
) -> inbox.Question:
    terms, found = answer["terms"], receipts.clauses_in(answer)
    found = found if is_own else receipts.without_private_words(found)
    seconds, total = terms.get("duration_seconds"), terms.get("total_value")
    details = [
        ("Vendor", terms["vendor"]),
        ("To", " · ".join(filter(None, [terms["action"], terms.get("category")]))),
        ("For, in the agent's words", terms.get("description")),
        *terms.get("constraints", {}).items(),
        ("Lasting", seconds and wording.duration(seconds)),
        ("The whole contract", total and f"{total} {terms['currency']}"),
        ("It acts for", None if is_own else str(agent.person).partition("@")[0]),
        *(
            ("The agent has doubts" if it.step == AGENT else "Why you are asked", it.message)
            for it in found
            if it.result != "pass"
        ),
    ]
    return inbox.Question(
        f"{agent.name} asks to spend {money.words(transaction.amount, transaction.currency)}",
        list(dict.fromkeys((heading, text) for heading, text in details if text)),
        facts={"transaction_id": transaction.id, "terms_hash": receipts.digest(terms)},
    )


@inbox.on_accept(KIND)
def approve(actor: Actor, item: Item, _: dict[str, str]) -> None:
    tree, transaction, answer, turns = _still_waiting(actor, item)
    if obstacles := _obstacles(tree, transaction, answer):
        raise Conflict(f"It can no longer be approved. {obstacles[0].message}")
    answered = {it.stage for it in turns if it.approver_id == actor.member_id}
    _move_on(tree, transaction, actor, answer, turns, answered, APPROVED)


@inbox.on_decline(KIND)
def deny(actor: Actor, item: Item, _: dict[str, str]) -> None:
    tree, transaction, *_rest = _still_waiting(actor, item)
    end(tree, transaction, actor, "denied", DENIED)


def _still_waiting(
    actor: Actor, item: Item
) -> tuple[Tree, Transaction, dict[str, Any], list[Turn]]:
    facts, over = inbox.question_of(item).facts, Conflict("This no longer waits for an answer.")
    found = Transaction.objects.filter(pk=facts["transaction_id"]).first()
    if found is None:
        raise over
    tree, transaction = ledger.lock(found)
    turns, answer = list(transaction.turns.all()), ledger.latest_answer(transaction)
    is_theirs = any(it.approver_id == actor.member_id and it.closes_at > tree.now for it in turns)
    if transaction.status_at(tree.now) != "escalated" or not is_theirs:
        raise over
    if facts["terms_hash"] != receipts.digest(answer["terms"]):
        raise Conflict("The terms are not those that you were shown.")
    return tree, transaction, answer, turns


def _purchase(transaction: Transaction, answer: Mapping[str, Any]) -> Purchase:
    return Purchase.read({"mandate_id": transaction.mandate_id, **answer["terms"]})


def _obstacles(tree: Tree, transaction: Transaction, answer: Mapping[str, Any]) -> list[Clause]:
    """What would block it now. Its own reservation is not in its way."""
    usages = trees.usages(tree.database, tree.chain, tree.now)
    usages = [it._replace(held=it.held - transaction.amount) for it in usages]
    purchase = _purchase(transaction, answer)
    arguments = purchase.model_dump(mode="json", exclude_none=True, include=_RESTRAINED)
    request = Request(purchase.action, purchase.description, arguments)
    held_back = restraints.of_agent(tree.leaf.agent_id).reasons(request)
    found = [Clause(clauses.CONSTITUTION, it.code, it.effect, it.message) for it in held_back]
    found += judging.judge(tree, usages, purchase)
    return [it for it in (*found, *judging.absent(tree.chain)) if it.result == "block"]


def _move_on(
    tree: Tree,
    transaction: Transaction,
    actor: Actor,
    answer: dict[str, Any],
    turns: Sequence[Turn],
    done: set[int],
    outcome: Clause,
) -> None:
    """The `done` stages go, and the last of them takes the reservation into a hold."""
    rest = [it for it in turns if it.stage not in done]
    hold = judging.hold_time(tree, orjson.loads(transaction.trace)["hold_seconds"])
    found = [*receipts.clauses_in(answer), outcome]
    if not rest:
        found = [it._replace(result="pass") if it.result == "escalate" else it for it in found]
    changes = waiting(tree, rest, hold) if rest else holding(tree, hold)
    if any(it.opens_at <= tree.now and not it.item_id for it in rest):
        changes["due_at"] = tree.now
    if outcome is UNANSWERED:
        changes["flags"] = ledger.flagged(transaction, outcome.clause)
    kind = "unanswered" if outcome is UNANSWERED else "endorsed" if rest else "confirmed"
    _clear(transaction, keeping=rest)
    verdict = receipts.verdict(found, answer["context_signals"])
    ledger.post(tree, transaction, actor, kind, changes, answer | verdict)
    if kind == "confirmed":
        _learn(tree, clauses.kind_of(_purchase(transaction, answer)))


def _learn(tree: Tree, kind: str) -> None:
    for link in tree.chain:
        if link.terms.adherence == 4 and kind not in link.known_kinds:
            known = " ".join([*link.known_kinds, kind])
            Mandate.objects.filter(pk=link.id).update(known_kinds=known)
            tree.revise()


def end(tree: Tree, transaction: Transaction, actor: Actor, kind: str, *causes: Clause) -> None:
    answer = withdrawn(transaction, causes)
    ledger.post(tree, transaction, actor, kind, {"status": "blocked"}, answer)


def withdrawn(transaction: Transaction, causes: Sequence[Clause] = (TAKEN_BACK,)) -> dict[str, Any]:
    """Takes its questions out of the inboxes, and gives its answer as a refusal."""
    _clear(transaction)
    answer = ledger.latest_answer(transaction)
    found = [*receipts.clauses_in(answer), *causes]
    return answer | receipts.verdict(found, answer["context_signals"])


def _clear(transaction: Transaction, keeping: Sequence[Turn] = ()) -> None:
    gone = transaction.turns.exclude(pk__in=[it.pk for it in keeping])
    inbox.withdraw({it.item_id for it in gone if it.item_id} - {it.item_id for it in keeping})
    gone.delete()


def catch_up(tree: Tree, transaction: Transaction) -> None:
    """Does what the clock has called for since the transaction was last looked at."""
    if not (transaction.due_at and transaction.due_at <= tree.now):
        return
    system, answer = Actor.system(transaction.organisation_id), ledger.latest_answer(transaction)
    if transaction.status == "held":
        ledger.post(tree, transaction, system, "expired", {"status": "expired"}, answer)
    elif transaction.status_at(tree.now) == "blocked":
        end(tree, transaction, system, "timed_out", TIMED_OUT)
    else:
        _go_along_the_chain(tree, transaction, system, answer)


def _go_along_the_chain(
    tree: Tree, transaction: Transaction, system: Actor, answer: dict[str, Any]
) -> None:
    turns = list(transaction.turns.all())
    if closed := {it.stage for it in turns if it.closes_at <= tree.now}:
        if obstacles := _obstacles(tree, transaction, answer):
            end(tree, transaction, system, "timed_out", *obstacles)
            return
        _move_on(tree, transaction, system, answer, turns, closed, UNANSWERED)
    if rest := [it for it in turns if it.stage not in closed]:
        # A full inbox is tried again by the next sweep.
        with suppress(RateLimited), atomic():
            _put(tree, transaction, rest, answer)
            transaction.due_at = waiting(tree, rest, timedelta())["due_at"]
            transaction.save(update_fields=["due_at"])


def _record(tree: Tree, transaction: Transaction, actor: Actor, action: str) -> None:
    details = {"mandate_id": tree.leaf.id, "party_id": tree.leaf.agent_id}
    audit.record(actor, action, transaction.id, person_id=tree.leaf.person_id, details=details)
