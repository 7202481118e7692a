from django.db import models

from apps.core.fields import IdField
from apps.tenants.models import TenantModel, unchecked_organisation_key

# Appends, which are most events, are about their session, and so stay out of one index.
NOT_ABOUT_A_SESSION = ~models.Q(subject_id=models.F("session_id"))


class Event(TenantModel):
    """It holds ids, field names and counts, and no keys, so it outlives what it describes."""

    id = IdField("evt")
    organisation = unchecked_organisation_key()
    action = models.CharField(max_length=64)
    actor = models.CharField(max_length=80)
    actor_member_id = IdField(blank=True)
    actor_token_id = IdField(blank=True)
    person_id = IdField(blank=True)  # Whose data the event is about.
    subject_id = IdField(blank=True)
    session_id = IdField(blank=True)
    topic_id = IdField(blank=True)
    details = models.JSONField()
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["organisation", "created_at"], name="event_by_organisation"),
            models.Index(fields=["session_id", "created_at"], name="event_by_session"),
            models.Index(
                fields=["subject_id", "created_at"],
                condition=NOT_ABOUT_A_SESSION,
                name="event_by_subject",
            ),
        ]

    def __str__(self) -> str:
        return self.action
