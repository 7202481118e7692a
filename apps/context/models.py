"""Everything that a person wrote or reported here is encrypted under their key."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.core import keys
from apps.core.fields import IdField
from apps.tenants.models import Member, Party, TenantModel


class Vault(TenantModel):
    """A person's key, settings and live state. Every change to their context locks this row."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    wrapped_key = models.BinaryField(default=keys.new_wrapped_key)
    sealed_settings = models.BinaryField(null=True)
    # It has no column for the next expiry, from which one could work out the signal.
    sealed_state = models.BinaryField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["member"], condition=Q(sealed_state__isnull=False), name="vault_with_state"
            )
        ]

    def __str__(self) -> str:
        return self.member_id


class Owned(TenantModel):
    vault = models.ForeignKey(Vault, models.CASCADE, related_name="+")
    sealed = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.pk)


class Profile(Owned):
    id = IdField("prf")
    # Apart from the rest, so that what is read for a party never decrypts it.
    sealed_private = models.BinaryField()


class HistoryEntry(Owned):
    id = IdField("hst")

    class Meta:
        verbose_name_plural = "history entries"
        indexes = [
            models.Index(fields=["vault", "created_at"], name="history_by_person"),
            models.Index(fields=["created_at"], name="history_by_age"),
        ]


class Relationship(Owned):
    party = models.OneToOneField(Party, models.CASCADE, primary_key=True, related_name="+")
