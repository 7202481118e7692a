from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import Invitation
from apps.context.models import Profile
from apps.core.fields import IdField
from apps.tenants.models import Member, Party, TenantModel
from apps.tokens.models import Token


class Seat(TenantModel):
    """A login that reads for a stakeholder."""

    id = IdField("seat")
    party = models.ForeignKey(Party, models.CASCADE, related_name="+", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    may_invite = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "portal login"
        constraints = [models.UniqueConstraint(fields=["party", "member"], name="one_seat_each")]

    def __str__(self) -> str:
        return self.id


class Consent(TenantModel):
    """A person has one live consent for each party and purpose."""

    id = IdField("cns")
    person = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    party = models.ForeignKey(Party, models.CASCADE, related_name="+")
    profile = models.ForeignKey(Profile, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=50)  # The party's, when consent was given.
    known_as = models.JSONField()  # Its names until then, so that a new name unhides nothing.
    purpose = models.CharField(max_length=200)
    purpose_key = models.TextField()
    fields = models.JSONField()
    asked = models.JSONField()  # What the party wanted, whether or not it was granted.
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(null=True)
    remind_at = models.DateTimeField(null=True)  # Null once the person has been reminded.
    has_new_reader = models.BooleanField(default=False)  # Of whom the person is yet to be told.

    class Meta:
        indexes = [
            models.Index(fields=["person", "party", "created_at"], name="consent_by_person"),
            models.Index(
                fields=["remind_at"], condition=Q(remind_at__isnull=False), name="consent_to_remind"
            ),
            models.Index(fields=["id"], condition=Q(has_new_reader=True), name="consent_with_news"),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def status(self) -> str:
        if self.withdrawn_at:
            return "withdrawn"
        return "expired" if self.expires_at <= timezone.now() else "active"


class Reader(TenantModel):
    """A stakeholder's token or login that the person has accepted."""

    consent = models.ForeignKey(Consent, models.CASCADE, related_name="readers")
    token = models.ForeignKey(Token, models.CASCADE, null=True, related_name="+")
    seat = models.ForeignKey(Seat, models.CASCADE, null=True, related_name="+")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(token=None) ^ Q(seat=None), name="reader_is_token_or_seat"
            )
        ]

    def __str__(self) -> str:
        return str(self.token_id or self.seat_id)


class Receipt(TenantModel):
    id = IdField("rcp")
    consent = models.ForeignKey(Consent, models.CASCADE, related_name="receipts")
    change = models.CharField(max_length=16)
    text = models.TextField()  # Signed JSON.
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.id


class Request(TenantModel):
    """A party asks: of a person, of one whom it invites, or of whoever has the link."""

    id = IdField("req")
    party = models.ForeignKey(Party, models.CASCADE, related_name="+")
    person = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    invitation = models.ForeignKey(Invitation, models.CASCADE, null=True, related_name="+")
    item_id = IdField(blank=True)  # In the person's inbox.
    purpose = models.CharField(max_length=200)
    required = models.JSONField()
    optional = models.JSONField()
    days = models.PositiveSmallIntegerField(null=True)  # For how long it wants the consent.
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.id
