from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.consent.models import Consent
from apps.core.fields import IdField
from apps.recording.models import Compaction, Session
from apps.tenants.models import TenantModel


class Share(TenantModel):
    """One session, or one compaction of it, for a stakeholder. It ends with its consent."""

    id = IdField("shr")
    consent = models.ForeignKey(Consent, models.CASCADE, related_name="+")
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    compaction = models.ForeignKey(Compaction, models.CASCADE, null=True, related_name="+")
    last_ordinal = models.IntegerField()  # What is recorded later is not shared unseen.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["consent", "session"], condition=Q(compaction=None), name="session_shared"
            ),
            models.UniqueConstraint(fields=["consent", "compaction"], name="compaction_shared"),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def kind(self) -> str:
        return "compaction" if self.compaction_id else "session"

    @property
    def title(self) -> str | None:
        """As the party sees it. Sharing a compaction does not share its session's title."""
        return None if self.compaction_id else self.session.title
