"""A person's own mandates go. What they spent for the organisation stays, under a pseudonym."""

import secrets

import orjson
from django.db.models import Q, QuerySet
from django.db.transaction import atomic
from django.utils import timezone

from apps.inbox.models import Item
from apps.mandates import trees
from apps.mandates.models import Dispute, Entry, Mandate, Notice, Transaction, Turn, Version
from apps.mandates.protocol.terms import LIMITS, Terms
from apps.mandates.services import granting
from apps.tenants.actors import Actor
from apps.tenants.models import Party
from apps.tokens import idempotency

BATCH_SIZE = 1000

_FIGURES = {
    *LIMITS,
    "spending_currency",
    "period",
    "period_duration_seconds",
    "refunds_restore_budget",
}


@atomic
def revoke_all(actor: Actor, member_id: str) -> None:
    """With whatever was delegated from them."""
    theirs = Mandate.objects.filter(person_id=member_id)
    for mandate in theirs.exclude(parent__person_id=member_id).order_by("root_id"):
        granting.revoke_subtree(actor, mandate)


def _own_roots(member_id: str) -> QuerySet[Mandate]:
    return Mandate.objects.filter(person_id=member_id, parent=None, is_organisations=False)


def own_spending(member_id: str) -> QuerySet[Transaction]:
    """It is not the organisation's, so it may be deleted once its mandates are revoked."""
    mandates = Mandate.objects.filter(root_id__in=_own_roots(member_id).values("pk"))
    return Transaction.objects.filter(mandate__in=mandates)


@atomic
def blank_batch(member_id: str, after: str) -> str:
    """Does a part of `erase_person`'s work ahead of it. Gives the last id, or "" at the end."""
    spends = Transaction.objects.filter(mandate__person_id=member_id, pk__gt=after)
    ids = list(spends.order_by("pk").values_list("pk", flat=True)[:BATCH_SIZE])
    _blank(Transaction.objects.filter(pk__in=ids))
    idempotency.forget(ids)
    return ids[-1] if ids else ""


def _blank(spends: QuerySet[Transaction]) -> None:
    spends.exclude(trace="{}").update(trace="{}")
    entries = Entry.objects.filter(transaction__in=spends)
    entries.exclude(answer="", request_digest="").update(answer="", request_digest="")
    Dispute.objects.filter(transaction__in=spends).update(reason="", note="")


@atomic
def erase_person(actor: Actor, member_id: str) -> str:
    """Call it before their member and agents are locked or deleted. Gives the pseudonym.

    No sum changes, so the budgets above keep their spend. An open hold stays until it expires or
    an admin settles it. Signed documents name the person or their agent, and are blanked.
    """
    pseudonym = f"erased-{secrets.token_hex(4)}"
    revoke_all(actor, member_id)
    theirs = Mandate.objects.filter(person_id=member_id)
    own_root_ids = list(_own_roots(member_id).values_list("pk", flat=True))
    ids = list(theirs.values_list("pk", flat=True))
    names = [member_id, *Party.objects.filter(person_id=member_id).values_list("pk", flat=True)]
    touched = Mandate.objects.filter(Q(pk__in=ids) | Q(versions__by__in=names))
    root_ids = sorted(set(touched.values_list("root_id", flat=True)))
    locked = [trees.lock(it) for it in root_ids]

    _blank(Transaction.objects.filter(mandate_id__in=ids))
    Notice.objects.filter(mandate_id__in=ids).delete()
    Item.objects.filter(asker_id__in=[*ids, *names[1:]]).delete()
    idempotency.forget(ids)
    _strip(Version.objects.filter(mandate_id__in=ids))
    theirs.update(person=None, agent=None, pseudonym=pseudonym, known_kinds="")

    # As grantor or approver, they also appear in other people's books.
    Mandate.objects.filter(granted_by__in=names).update(granted_by=pseudonym)
    Version.objects.filter(by__in=names).update(by=pseudonym)
    Entry.objects.filter(by__in=names).update(by=pseudonym)
    Turn.objects.filter(approver_id=member_id).update(approver_id=pseudonym)
    for tree in locked:
        tree.revise()
    _delete(own_root_ids)
    return pseudonym


@atomic
def close_books() -> None:
    """After every person's erasure. Nothing is left for a sweep, which could sign nothing."""
    Mandate.objects.filter(revoked_at=None).update(revoked_at=timezone.now(), expires_at=None)
    Transaction.objects.exclude(due_at=None).update(due_at=None)
    _strip(Version.objects.exclude(document=""))


def _strip(versions: QuerySet[Version]) -> None:
    for version in versions:
        version.terms, version.document = _bare(version), ""
        version.save(update_fields=["terms", "document"])


def _bare(version: Version) -> str:
    """The figures, without the words that the person chose."""
    terms = Terms.model_validate_json(version.terms)
    figures = terms.model_dump(mode="json", include=_FIGURES)
    return orjson.dumps(figures | {"authorities": ["spend"]}).decode()


def _delete(root_ids: list[str]) -> None:
    """In batches, since the cascade loads every transaction."""
    mandates = Mandate.objects.filter(root_id__in=root_ids)
    spends = Transaction.objects.filter(mandate__in=mandates)
    while batch := list(spends.values_list("pk", flat=True)[:BATCH_SIZE]):
        Transaction.objects.filter(pk__in=batch).delete()
    mandates.delete()
