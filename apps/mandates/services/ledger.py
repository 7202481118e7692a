"""The one way in which a transaction changes: an entry, its sums, a receipt and an event."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.db import IntegrityError
from django.db.transaction import atomic

from apps.constitutions.services import signing
from apps.core.errors import NotFound, Refusal
from apps.core.ids import new_id
from apps.core.text import timestamp
from apps.mandates import storage, trees
from apps.mandates.models import Entry, Transaction
from apps.mandates.protocol import money, profile, receipts, windows
from apps.mandates.protocol.clauses import Link
from apps.mandates.protocol.names import fold
from apps.mandates.protocol.terms import Purchase
from apps.tenants.actors import Actor
from apps.tokens import idempotency

RESERVING = ("escalated", "held")


class Key(NamedTuple):
    """An Idempotency-Key. It is the agent's, so it still holds after a change of token."""

    entry_id: str
    request_digest: str

    @classmethod
    def of(cls, actor: Actor, key: str | None, *request: object) -> "Key | None":
        if key is None:
            return None
        idempotency.check_key(key)
        texts = (f"{actor.party_id} {key}".encode(), receipts.canonical(request))
        return cls(*(hashlib.blake2b(it, digest_size=20).hexdigest() for it in texts))


class Answered(NamedTuple):
    text: str
    is_replay: bool = False

    @property
    def json(self) -> dict[str, Any]:
        return orjson.loads(self.text)  # type: ignore[no-any-return]


def once(key: Key | None, work: Callable[[], Entry]) -> Answered:
    """Most keys are new, so the work comes first. A retry's fails at its entry, and is undone."""
    try:
        with atomic():
            return Answered(work().answer)
    except (IntegrityError, Refusal):
        first = key and Entry.objects.filter(pk=key.entry_id).first()
        if not (key and first):
            raise
    if first.request_digest != key.request_digest:
        raise idempotency.KeyReused(
            "This Idempotency-Key was already used for a different request."
        )
    return Answered(first.answer, is_replay=True)


def lock(found: Transaction) -> tuple[trees.Tree, Transaction]:
    """The transaction is read again, since it may have changed during the wait."""
    tree = trees.lock(found.mandate_id, fold(found.vendor))
    fresh = Transaction.objects.filter(pk=found.pk).first()
    if fresh is None:
        raise NotFound("transaction")
    return tree, fresh


def latest_answer(transaction: Transaction) -> dict[str, Any]:
    """Empty after an erasure."""
    entry = Entry.objects.get(transaction=transaction, number=transaction.entry_count)
    return orjson.loads(entry.answer or "{}")  # type: ignore[no-any-return]


def purchase_in(answer: Mapping[str, Any]) -> Purchase:
    return Purchase.read({"mandate_id": answer["mandate_id"], **answer["terms"]})


def post(
    tree: trees.Tree,
    transaction: Transaction,
    actor: Actor,
    kind: str,
    changes: Mapping[str, Any],
    answer: Mapping[str, Any],
    *,
    spent: int = 0,
    counts_for: Sequence[Link] | None = None,
    key: Key | None = None,
) -> Entry:
    """Sets the `changes`. What is held follows from the status before and after them."""
    was_held_until = _held_until(transaction)
    transaction.__dict__.update({"due_at": None, **changes})
    transaction.entry_count += 1
    held_until, amount = _held_until(transaction), transaction.amount
    moves = [(windows.SPENT, transaction.approved_at, spent), (windows.HELD, held_until, amount)]
    if was_held_until and was_held_until > tree.now:  # Or no sum reads it any more.
        moves.append((windows.HELD, was_held_until, -amount))
    mandate_ids = [it.id for it in (tree.chain if counts_for is None else counts_for)]
    tallies: Counter[tuple[str, int]] = Counter()
    for book, moment, change in moves:
        for slot in windows.slots(book, moment) if moment and change else ():
            for mandate_id in mandate_ids:
                tallies[mandate_id, slot] += change
    answer = answer and _signed(tree, transaction, answer)
    entry = Entry(
        id=key.entry_id if key else new_id("ent"),
        organisation_id=transaction.organisation_id,
        transaction_id=transaction.id,
        number=transaction.entry_count,
        kind=kind,
        held=amount * (bool(held_until) - bool(was_held_until)),
        spent=spent,
        counts_for=" ".join(mandate_ids),
        by=actor.party_id or actor.member_id or "",
        request_digest=key.request_digest if key else "",
        answer=orjson.dumps(answer).decode() if answer else "",
        created_at=tree.now,
    )
    details = {"mandate_id": tree.leaf.id, "party_id": tree.leaf.agent_id or ""}
    if answer:
        details["reasoning_hash"] = answer["receipt"]["receipt"]["pdp_evaluation"]["reasoning_hash"]
        details["terms_hash"] = receipts.digest([answer["salt"], answer["terms"]])
    event = {"person_id": tree.leaf.person_id, "details": details}
    storage.write(tree.database, transaction, entry, tallies, actor, f"transaction.{kind}", **event)
    return entry


def flagged(transaction: Transaction, *flags: str) -> str:
    return " ".join(dict.fromkeys([*transaction.flags.split(), *flags]))


def _held_until(transaction: Transaction) -> datetime | None:
    return transaction.expires_at if transaction.status in RESERVING else None


def _signed(tree: trees.Tree, it: Transaction, earlier: Mapping[str, Any]) -> dict[str, Any]:
    held_until = _held_until(it)
    answer = {
        "id": it.id,
        "mandate_id": it.mandate_id,
        **earlier,
        "status": it.status,
        "amount": money.text(it.amount, it.currency),
        "currency": it.currency,
        "expires_at": held_until and timestamp(held_until),
        "settled_amount": money.text(it.settled, it.currency),
        "refunded_amount": money.text(it.refunded, it.currency),
        "payment_reference": it.payment_reference or None,
        "flags": it.flags.split(),
    }
    receipt = receipts.receipt(
        answer,
        number=it.entry_count,
        agent_id=tree.leaf.agent_id,
        time=timestamp(tree.now),
        shows_budget=profile.visibility_of(tree.chain) == "full",
    )
    signed = signing.sign_document(receipt, tree.locked.key_id, receipts.canonical(receipt))
    return {**answer, "receipt": signed}
