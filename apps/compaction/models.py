from django.db import models
from django.db.models import Q

from apps.recording.models import Session
from apps.tenants.models import Member, TenantModel


class Progress(TenantModel):
    """How far a session has been read, so that the next compaction reads only what is new."""

    session = models.OneToOneField(
        Session, models.CASCADE, primary_key=True, related_name="compaction_progress"
    )
    read_to = models.IntegerField(default=0)
    characters = models.BigIntegerField(default=0)
    points = models.JSONField(default=list)
    # When the reading last reached the session's end, and the ordinal there.
    finished_at = models.DateTimeField(null=True)
    finished_to = models.IntegerField(default=0)
    wanted = models.BooleanField(default=False)  # Asked for, or to be rebuilt.
    wanted_to = models.IntegerField(default=0)  # The last ordinal when it was asked for.
    failed_at = models.DateTimeField(null=True)
    model_due_at = models.DateTimeField(null=True)
    model_attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["session"], condition=Q(wanted=True), name="compaction_wanted"),
            models.Index(
                fields=["model_due_at"],
                condition=Q(model_due_at__isnull=False),
                name="compaction_for_model",
            ),
        ]

    def __str__(self) -> str:
        return self.session_id


class ModelOptIn(TenantModel):
    """It names the endpoint, so it does not carry over to another that the operator sets."""

    person = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    endpoint = models.TextField()

    def __str__(self) -> str:
        return self.person_id
