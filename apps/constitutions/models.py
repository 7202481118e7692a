from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.core import keys
from apps.core.fields import IdField
from apps.tenants.models import Member, Party, TenantModel


class Response(models.TextChoices):
    """To a change in a person's context."""

    NOTHING = "nothing", "Nothing"
    TELL = "tell", "Tell the person"
    HAND_OVER = "hand_over", "Tell the human whom the person has named"


class Issuer(TenantModel):
    """An organisation as the signer of constitutions. Every change to them locks this row."""

    id = IdField("iss")
    name = models.CharField(max_length=253)
    # New at every change, and random, so that one which was rolled back never returns.
    revision = IdField()
    minimum_adherence = models.PositiveSmallIntegerField(default=3)
    on_minor = models.CharField(max_length=16, choices=Response, default=Response.NOTHING)
    on_major = models.CharField(max_length=16, choices=Response, default=Response.NOTHING)
    on_emergency = models.CharField(max_length=16, choices=Response, default=Response.HAND_OVER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organisation"], name="one_issuer_each")]

    def __str__(self) -> str:
        return self.name

    def entity(self, role: str) -> str:
        return self.name if role == "issuer" else f"audit.{self.name}"


class SigningKey(TenantModel):
    id = IdField("key")
    role = models.CharField(max_length=8)
    wrapped_key = models.BinaryField(default=keys.new_wrapped_key)
    state = models.CharField(max_length=16, default="active")
    created_at = models.DateTimeField(default=timezone.now)
    valid_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "role"], condition=Q(state="active"), name="one_active_key"
            )
        ]

    def __str__(self) -> str:
        return self.id


class Anchor(TenantModel):
    """Someone else's key, which the organisation trusts."""

    id = IdField("anc")
    entity = models.CharField(max_length=253)
    role = models.CharField(max_length=8)
    key_name = models.CharField(max_length=253)
    public_key = models.CharField(max_length=64)
    state = models.CharField(max_length=16)
    valid_from = models.DateTimeField()
    valid_until = models.DateTimeField()

    class Meta:
        verbose_name = "trust anchor"
        constraints = [
            models.UniqueConstraint(
                fields=["organisation", "entity", "key_name"], name="one_anchor"
            )
        ]

    def __str__(self) -> str:
        return self.id


class Constitution(TenantModel):
    id = IdField("con")
    # Without an owner it is the organisation's.
    owner = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=256)
    draft = models.TextField(blank=True)
    binds_organisation = models.BooleanField(default=False)
    imported_from = models.CharField(max_length=253, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "name"], name="one_name_per_owner"),
            models.UniqueConstraint(
                fields=["organisation", "name"], condition=Q(owner=None), name="one_name_each"
            ),
            models.CheckConstraint(
                condition=Q(owner=None) | Q(binds_organisation=False), name="members_bind_no_others"
            ),
        ]

    def __str__(self) -> str:
        return self.id


class Version(TenantModel):
    """Its number, source and document never change."""

    id = IdField("ver")
    constitution = models.ForeignKey(Constitution, models.CASCADE, related_name="versions")
    number = models.CharField(max_length=40)
    source = models.TextField()
    document = models.TextField()  # JSON.
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)
    revocation_reason = models.CharField(max_length=32, blank=True)
    good_until = models.DateTimeField(null=True)  # For an imported one.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["constitution", "number"], name="one_number")
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.good_until and self.good_until < timezone.now() else "active"


class Bundle(TenantModel):
    """One signing of a version. It is kept until it expires, since it may have to be revoked."""

    id = IdField("bnd")
    version = models.ForeignKey(Version, models.CASCADE, related_name="bundles")
    jti = models.CharField(max_length=36)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    due_at = models.DateTimeField(null=True, db_index=True)  # For renewal, or for a check.
    compromised_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["organisation", "jti"], name="one_jti_each")]

    def __str__(self) -> str:
        return self.id


class AgentBinding(TenantModel):
    party = models.OneToOneField(Party, models.CASCADE, primary_key=True, related_name="+")
    reference = models.CharField(max_length=256)

    def __str__(self) -> str:
        return self.party_id


class AgentRestraint(TenantModel):
    """It lies here, below messaging, so that every decision reads it with the token."""

    party = models.OneToOneField(Party, models.CASCADE, primary_key=True, related_name="+")
    suspension = models.CharField(max_length=16, blank=True)
    suspended_at = models.DateTimeField(null=True)
    constraints = models.TextField(default="[]")  # JSON.

    def __str__(self) -> str:
        return self.party_id


class Contact(TenantModel):
    """The human to whom a person's emergency is handed."""

    person = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    human = models.ForeignKey(Member, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return self.person_id


class Elicited(TenantModel):
    """A person's answer. It serves only the decisions of the agent or session that asked."""

    id = IdField("eli")
    person = models.ForeignKey(Member, models.CASCADE, related_name="+")
    asker_id = IdField()
    field = models.CharField(max_length=60)
    sealed = models.BinaryField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["asker_id", "field"], name="one_answer_each")
        ]

    def __str__(self) -> str:
        return self.id
