from django.db import models
from django.utils import timezone

from apps.core.fields import IdField
from apps.tenants.models import TenantModel


class Erasure(TenantModel):
    """Work for the worker, and then the receipt. Whoever knows the id may see how it stands.

    A closure's id is its organisation's, which stands in every checkpoint that people kept.
    """

    id = IdField("ers")
    member_id = IdField(blank=True)  # Blank for a closure.
    requested_at = models.DateTimeField(default=timezone.now)

    stage = models.CharField(max_length=32, blank=True)
    cursor = models.CharField(max_length=200, blank=True)  # How far the stage has come.
    turn = models.PositiveIntegerField(default=0)  # Only the task that names it may go on.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)

    erased_at = models.DateTimeField(null=True)
    events_remain = models.BooleanField(default=False)  # A damaged log cannot give them up.

    def __str__(self) -> str:
        return self.subject_id

    @property
    def is_closure(self) -> bool:
        return not self.member_id

    @property
    def subject_id(self) -> str:
        return self.member_id or self.organisation_id

    @property
    def last_action(self) -> str:
        return "organisation.closed" if self.is_closure else "member.erased"
