from django.db import models
from django.utils import timezone

from apps.core.fields import IdField
from apps.tenants.models import Member, TenantModel


class Item(TenantModel):
    """A question that waits for a person. What it asks is encrypted."""

    id = IdField("inb")
    person = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=32)
    asker_id = IdField()  # A party, a session or a member.
    key = IdField()  # Equal questions of one asker have equal keys.
    sealed = models.BinaryField()
    accepted = models.BooleanField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["person", "created_at"], name="item_by_person")]

    def __str__(self) -> str:
        return self.id

    @property
    def status(self) -> str:
        if self.accepted is False:
            return "declined"
        if self.expires_at <= timezone.now():
            return "expired"
        return "accepted" if self.accepted else "waiting"
