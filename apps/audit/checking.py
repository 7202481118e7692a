"""Verifies the stored log against its events and its checkpoints, a batch at a time."""

from collections import defaultdict
from datetime import timedelta

from django.db.models import Subquery
from django.utils import timezone

from apps.audit import log as logs
from apps.audit import reading, storage
from apps.audit.models import Leaf, Log
from apps.audit.protocol import merkle, verifying
from apps.audit.protocol.verifying import Fault
from apps.audit.readers import Reader
from apps.core.keys import DecryptionError

BATCH_SIZE = 5000
CHECKED_EVERY = timedelta(days=1)
NOBODY = Reader()


def check_batch() -> Log | None:
    """For the organisation in scope. Gives the log, with its verdict, when the check has ended."""
    log = logs.head()
    # Another worker may be at the same batch. Only the first to finish it counts.
    unchanged = Log.objects.filter(checked_size=log.checked_size, verified_at=log.verified_at)
    end = min(log.checked_size + BATCH_SIZE, log.size)
    try:
        tree = _check_leaves(log, end)
        if end < log.size:
            unchanged.update(checked_size=end)
            return None
        _check_head(log, tree)
        verdict = {"fault": "", "verified_checkpoint": log.checkpoint}
    except Fault as fault:
        verdict = {"fault": str(fault)}
    now = timezone.now()
    if unchanged.update(
        **verdict, checked_size=0, verified_at=now, check_due_at=now + CHECKED_EVERY
    ):
        return Log.objects.get()
    return None


def _check_leaves(log: Log, end: int) -> merkle.Tree:
    tree = logs.tree_at(min(log.checked_size, end))  # Earlier batches checked these roots.
    erased = defaultdict(list)
    for stored in storage.leaves(log.organisation_id, tree.size, end):
        index = tree.size
        verifying.check_entry(reading.entry_of(stored, NOBODY), index)
        if tree.add(stored.commitment) != stored.hashes:
            raise Fault("was changed or moved: it does not match the tree.", index)
        if stored.erased_by is not None:
            erased[stored.erased_by].append(index)
    if tree.size < end:
        raise Fault("is missing.", tree.size)
    for position, indexes in erased.items():
        verifying.check_removal(reading.entry_at(log.organisation_id, position, NOBODY), indexes)
    return tree


def _check_head(log: Log, tree: merkle.Tree) -> None:
    try:
        key = log.signer().key
    except DecryptionError:
        raise Fault("The instance's secret does not open the log's signing key.") from None
    checkpoint = verifying.open_checkpoint(key, log.checkpoint)
    if checkpoint.size > tree.size:
        raise Fault(f"is missing: the checkpoint covers {checkpoint.size} entries.", tree.size)
    if (checkpoint.size, checkpoint.root) != (tree.size, tree.root):
        raise Fault("The entries were rewritten: they do not give the checkpoint's root.")
    if log.verified_checkpoint:
        earlier = verifying.open_checkpoint(key, log.verified_checkpoint, "The last checkpoint")
        if earlier.size > tree.size or logs.tree_at(earlier.size).root != earlier.root:
            raise Fault("The log was rewritten or cut short since it was last verified.")
    size = Subquery(Log.objects.values("size"))  # As it is now: the sealer has gone on.
    beyond = Leaf.objects.filter(position__gte=size).order_by("position").first()
    if added := beyond or Leaf.objects.filter(position__lt=0).first():
        raise Fault("was added: the checkpoint does not cover it.", added.position)
    if count := storage.unaccounted_events(log.organisation_id):
        how = "added" if count > 0 else "removed"
        raise Fault(f"Events were {how} straight in the database: {abs(count)}.")
