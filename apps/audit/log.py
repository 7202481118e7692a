"""The organisation's log as it is stored: its head, its tree, and proofs from that."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from apps.audit.models import Leaf, Log
from apps.audit.protocol import merkle
from apps.audit.protocol.merkle import HASH_BYTES, Span
from apps.tenants.models import Organisation
from apps.tenants.wrapping import require_present_secret


def head() -> Log:
    """Of the organisation in scope. The first to ask for it makes it."""
    if log := Log.objects.first():
        return log
    with transaction.atomic():
        require_present_secret()  # Its lock also keeps two from making one.
        if log := Log.objects.first():
            return log
        organisation = Organisation.objects.get()
        log = Log(organisation=organisation, check_due_at=timezone.now())
        log.origin = f"retinue/audit/{organisation.id}"
        log.checkpoint = log.signer().checkpoint(0, merkle.Tree().root)
        log.save()
    return log


def lock() -> Log:
    locked = Log.objects.select_for_update(no_key=True)
    return locked.first() or locked.get(pk=head().pk)


def _roots(spans: Iterable[Span]) -> merkle.RootOf:
    """One query, for a number of leaves that grows with the logarithm of the size.

    A missing leaf gives an empty hash, which no checkpoint matches.
    """
    ends = {last for span in spans for last, _ in merkle.subtrees(span)}
    stored = dict(Leaf.objects.filter(position__in=ends).values_list("position", "hashes"))

    def root_of(subtree: merkle.Subtree) -> bytes:
        last, height = subtree
        return bytes(stored.get(last, b"")[height * HASH_BYTES :][:HASH_BYTES])

    return root_of


def tree_at(size: int) -> merkle.Tree:
    return merkle.Tree(size, list(map(_roots([(0, size)]), merkle.subtrees((0, size)))))


def _proof(spans: list[Span]) -> list[bytes]:
    root_of = _roots(spans)
    return [merkle.root_of_span(span, root_of) for span in spans]


def inclusion_proof(index: int, size: int) -> list[bytes]:
    return _proof(merkle.inclusion_spans(index, size))


def consistency_proof(old_size: int, size: int) -> list[bytes]:
    return _proof(merkle.consistency_spans(old_size, size))
