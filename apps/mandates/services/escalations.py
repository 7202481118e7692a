"""A transaction that waits for people. Approval, denial and timeout race under the tree's lock."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import orjson
from django.db.transaction import atomic

from apps.core.errors import Conflict, RateLimited
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.mandates import trees
from apps.mandates.models import Mandate, Transaction, Turn
from apps.mandates.protocol import clauses, receipts
from apps.mandates.protocol.clauses import Clause
from apps.mandates.services import approvers, consulting, judging, ledger
from apps.mandates.services.approvers import KIND
from apps.mandates.trees import Tree
from apps.tenants.actors import Actor

OVER = "This no longer waits for an answer."
NOBODY = Clause(5, "approvers", "block", "It needs approval, and there is nobody who may give it.")
DENIED = Clause(5, "denied", "block", "An approver said no.")
TIMED_OUT = Clause(5, "timeout", "block", "Nobody answered in time.")
TAKEN_BACK = Clause(5, "withdrawn", "block", "It was taken back before anyone answered.")
APPROVED = Clause(5, "approved", "pass", "It was approved.")
UNANSWERED = Clause(5, "unanswered", "warn", "Nobody answered, and the mandate then allows it.")


def holding(tree: Tree, hold: timedelta) -> dict[str, Any]:
    end = tree.now + hold
    return {"status": "held", "approved_at": tree.now, "expires_at": end, "due_at": end}


def waiting(tree: Tree, turns: Sequence[Turn], hold: timedelta) -> dict[str, Any]:
    """The reservation ends when silence would block. If it would allow, it outlasts the wait."""
    strict = [it.closes_at for it in turns if not it.allows_on_timeout]
    moments = [at for it in turns for at in (it.opens_at, it.closes_at) if at > tree.now]
    end = min(strict) if strict else max(it.closes_at for it in turns) + hold
    return {"status": "escalated", "expires_at": end, "due_at": min(moments)}


@inbox.on_accept(KIND)
def approve(actor: Actor, item: Item, _: dict[str, str]) -> None:
    found = _asked_about(item)
    ruling = consulting.again(found)
    tree, transaction, answer, turns = _still_waiting(actor, item, found)
    if obstacles := _obstacles(tree, transaction, answer, ruling):
        if actor.member_id != tree.leaf.person_id:
            obstacles = receipts.without_private_words(obstacles)
        raise Conflict(f"It can no longer be approved. {obstacles[0].message}")
    # Their role, the chain or the policy may have changed since they were asked.
    today = approvers.plan(tree, transaction, receipts.clauses_in(answer))
    asked, entitled = (
        {it.stage for it in each if it.approver_id == actor.member_id} for each in (turns, today)
    )
    if not (answered := asked & entitled):
        raise Conflict("You are no longer among those who may approve it.", "Deny it, or leave it.")
    _move_on(tree, transaction, actor, answer, turns, answered, APPROVED)


@inbox.on_decline(KIND)
def deny(actor: Actor, item: Item, _: dict[str, str]) -> None:
    tree, transaction, *_rest = _still_waiting(actor, item, _asked_about(item))
    end(tree, transaction, actor, "denied", DENIED)


def _asked_about(item: Item) -> Transaction:
    rows = Transaction.objects.select_related("mandate")
    found = rows.filter(pk=inbox.question_of(item).facts["transaction_id"]).first()
    if found is None:
        raise Conflict(OVER)
    return found


def _still_waiting(
    actor: Actor, item: Item, found: Transaction
) -> tuple[Tree, Transaction, dict[str, Any], list[Turn]]:
    tree, transaction = ledger.lock(found)
    turns, answer = list(transaction.turns.all()), ledger.latest_answer(transaction)
    is_theirs = any(it.approver_id == actor.member_id and it.closes_at > tree.now for it in turns)
    if transaction.status_at(tree.now) != "escalated" or not is_theirs:
        raise Conflict(OVER)
    if inbox.question_of(item).facts["terms_hash"] != receipts.digest(answer["terms"]):
        raise Conflict("The terms are not those that you were shown.")
    return tree, transaction, answer, turns


def _obstacles(
    tree: Tree, transaction: Transaction, answer: Mapping[str, Any], ruling: Sequence[Clause]
) -> list[Clause]:
    """What would block it now. Its own reservation is not in its way."""
    usages = trees.usages(tree.database, tree.chain, tree.now)
    usages = [it._replace(held=it.held - transaction.amount) for it in usages]
    purchase = ledger.purchase_in(answer)
    found = [*judging.judge(tree, usages, purchase), *judging.holders(tree, tree.chain, purchase)]
    return [it for it in (*found, *ruling) if it.result == "block"]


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
    trace = orjson.loads(transaction.trace)
    hold = judging.hold_time(tree, trace["hold_seconds"])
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
        _learn(tree, clauses.kind_of(ledger.purchase_in(answer)), trace["adherence"])


def _learn(tree: Tree, kind: str, constitutions_adherence: int) -> None:
    for link in tree.chain:
        asks = link.terms.adherence == 4 or (link is tree.leaf and constitutions_adherence == 4)
        if asks and kind not in link.known_kinds:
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


def catch_up(tree: Tree, transaction: Transaction, ruling: Sequence[Clause]) -> None:
    """Does what the clock has called for since the transaction was last looked at."""
    if not (transaction.due_at and transaction.due_at <= tree.now):
        return
    system, answer = Actor.system(transaction.organisation_id), ledger.latest_answer(transaction)
    if transaction.status == "held":
        ledger.post(tree, transaction, system, "expired", {"status": "expired"}, answer)
    elif transaction.status_at(tree.now) == "blocked":
        end(tree, transaction, system, "timed_out", TIMED_OUT)
    else:
        _go_along_the_chain(tree, transaction, system, answer, ruling)


def _go_along_the_chain(
    tree: Tree,
    transaction: Transaction,
    system: Actor,
    answer: dict[str, Any],
    ruling: Sequence[Clause],
) -> None:
    turns = list(transaction.turns.all())
    if closed := {it.stage for it in turns if it.closes_at <= tree.now}:
        if obstacles := _obstacles(tree, transaction, answer, ruling):
            end(tree, transaction, system, "timed_out", *obstacles)
            return
        _move_on(tree, transaction, system, answer, turns, closed, UNANSWERED)
    if rest := [it for it in turns if it.stage not in closed]:
        # A full inbox is tried again by the next sweep.
        with suppress(RateLimited), atomic():
            approvers.ask(tree, transaction, rest, answer)
            transaction.due_at = waiting(tree, rest, timedelta())["due_at"]
            transaction.save(update_fields=["due_at"])
