"""The search index. All of it is derived: `indexing.reset` has it made again."""

from typing import Any

from django.db import models
from django.db.models import Q

from apps.recording.models import Compaction, Session
from apps.tenants.models import TenantModel, unchecked_organisation_key


class Progress(TenantModel):
    """How much of a session is indexed. Whoever writes its entries holds this row's lock.

    Its id is the session's number in the ids of entries.
    """

    session = models.OneToOneField(Session, models.CASCADE, related_name="progress")
    ordinal = models.IntegerField(default=0)
    compactions = models.IntegerField(default=0)
    title_checksum = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return self.session_id


class KeysField(models.Field[Any, Any]):
    """Numbers, as each database's index reads them."""

    def db_type(self, connection: Any) -> str:
        return "integer[]" if connection.vendor == "postgresql" else "text"


class Entry(TenantModel):
    """A message, a title or a compaction. `entries.py` says what its id holds."""

    # The keys are unchecked, as a check would cost about as much as the insert.
    organisation = unchecked_organisation_key()
    progress = models.ForeignKey(Progress, models.CASCADE, db_constraint=False, related_name="+")
    compaction = models.ForeignKey(
        Compaction,
        models.CASCADE,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="entries",
    )
    at = models.DateTimeField()
    keys = KeysField()  # Keyed hashes of its terms.

    class Meta:
        indexes = [
            models.Index(
                fields=["compaction"],
                condition=Q(compaction__isnull=False),
                name="entry_of_compaction",
            )
        ]

    def __str__(self) -> str:
        return str(self.pk)
