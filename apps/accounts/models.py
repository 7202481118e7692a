from django.db import models
from django.utils import timezone

from apps.core.fields import IdField
from apps.tenants.models import Member, Role, TenantModel


class SignInLink(TenantModel):
    """Made by the operator's `adduser`. It works once."""

    digest = IdField(primary_key=True)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link of {self.member_id}"


class Invitation(TenantModel):
    """It grants a membership. The admin knows its link, so it proves nothing about its holder."""

    id = IdField("inv")
    digest = IdField(unique=True, editable=False)
    email = models.EmailField()
    role = models.CharField(max_length=16, choices=Role)
    invited_by = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    # So that it goes with them, whatever their address has become.
    accepted_by = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    leads_to = models.CharField(max_length=200, blank=True)  # A page of ours, once they are in.
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.email

    @property
    def status(self) -> str:
        if self.accepted_at:
            return "accepted"
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at <= timezone.now() else "pending"
