from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.core import keys
from apps.core.fields import IdField
from apps.recording.models import Session
from apps.tenants.models import Party, TenantModel

MAX_ADDRESS = 400


class AgentKey(TenantModel):
    """Retinue signs for an agent with it."""

    agent = models.OneToOneField(Party, models.CASCADE, primary_key=True, related_name="+")
    wrapped_key = models.BinaryField(default=keys.new_wrapped_key)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.agent_id


class Peer(TenantModel):
    """A person's word that their agent may exchange messages with another, or must obey it."""

    id = IdField("per")
    agent = models.ForeignKey(Party, models.CASCADE, related_name="+", db_index=False)
    address = models.CharField(max_length=MAX_ADDRESS, db_index=True)
    other = models.ForeignKey(Party, models.CASCADE, null=True, related_name="+")  # If it is ours.
    is_parent = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "address"], name="one_peer_each"),
            models.UniqueConstraint(
                fields=["agent"], condition=Q(is_parent=True), name="one_parent"
            ),
        ]

    def __str__(self) -> str:
        return self.id


class Letter(TenantModel):
    """One agent's copy of a message that it sent or got. Its words are encrypted."""

    id = IdField("let")
    agent = models.ForeignKey(Party, models.CASCADE, related_name="+", db_index=False)
    author = models.ForeignKey(Party, models.CASCADE, null=True, related_name="+")  # If it is ours.
    is_sent = models.BooleanField()
    type = models.CharField(max_length=32)
    message_id = models.CharField(max_length=36)
    sender = models.CharField(max_length=MAX_ADDRESS)
    recipient = models.CharField(max_length=MAX_ADDRESS)
    sealed_envelope = models.BinaryField(null=True)
    sealed_account = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()  # Of the envelope.
    due_at = models.DateTimeField(null=True, db_index=True)  # For the sweep.
    acknowledged_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "message_id", "sender"], name="one_copy_each")
        ]
        indexes = [
            models.Index(fields=["agent", "created_at"], name="letter_by_agent"),
            models.Index(
                fields=["agent", "sender", "expires_at"],
                condition=Q(is_sent=False, acknowledged_at=None),
                name="letter_waiting",
            ),
        ]

    def __str__(self) -> str:
        return self.id


class Deal(TenantModel):
    """A negotiation. A side that is outside the organisation has an address and no party."""

    id = IdField("dea")
    key = IdField(unique=True)  # From the organisation, the two sides and the proposal's id.
    buyer = models.ForeignKey(Party, models.CASCADE, null=True, related_name="+")
    seller = models.ForeignKey(Party, models.CASCADE, null=True, related_name="+")
    status = models.CharField(max_length=16)
    sealed = models.BinaryField()
    transaction_id = IdField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["transaction_id"], condition=~Q(transaction_id=""), name="one_deal_each"
            )
        ]

    def __str__(self) -> str:
        return self.id


class Handoff(TenantModel):
    """A session's torch, for another agent of the same person."""

    id = IdField("hnd")
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    giver = models.ForeignKey(Party, models.CASCADE, related_name="+")
    taker = models.ForeignKey(Party, models.CASCADE, related_name="+", db_index=False)
    session_count = models.PositiveIntegerField()
    sealed_words = models.BinaryField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["taker", "session"], name="one_torch_each")]

    def __str__(self) -> str:
        return self.id
