from django.db import models

from apps.core.fields import IdField
from apps.tenants.models import Member, TenantModel


class SignInLink(TenantModel):
    """Made by the operator's `adduser`. It works once."""

    digest = IdField(primary_key=True)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link of {self.member_id}"
