"""Amounts are whole minor units. A tree's books change only while its root's row is locked."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.core.fields import IdField
from apps.tenants.models import Member, Party, TenantModel, unchecked_organisation_key


def _unchecked_key(to: Any, related_name: str) -> Any:
    """The root's lock keeps the target there, and checking would lock it again."""
    return models.ForeignKey(
        to, models.CASCADE, related_name=related_name, db_constraint=False, db_index=False
    )


class Policy(TenantModel):
    """What the organisation requires of all spending. Without a row, nothing."""

    id = IdField("spl")
    requires_descent = models.BooleanField(default=False)
    separates_approver = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "policies"
        constraints = [models.UniqueConstraint(fields=["organisation"], name="one_spending_policy")]

    def __str__(self) -> str:
        return self.id


class Counterparty(TenantModel):
    id = IdField("cpy")
    name = models.CharField(max_length=200)
    folded = models.CharField(max_length=500)
    standing = models.CharField(max_length=16)
    trust = models.DecimalField(max_digits=5, decimal_places=4, default=Decimal(0))
    has_passport = models.BooleanField("identity verified", default=False)
    attestations = models.TextField(blank=True)  # One on each line, as are the categories.
    categories = models.TextField(blank=True)

    class Meta:
        verbose_name, verbose_name_plural = "vendor", "vendors"
        constraints = [
            models.UniqueConstraint(fields=["organisation", "folded"], name="one_row_per_vendor")
        ]

    def __str__(self) -> str:
        return self.name


class Mandate(TenantModel):
    """One of the organisation's that has no agent is a budget, from which members grant."""

    id = IdField("mnd")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    root_id = IdField(db_index=True)
    path = models.TextField()  # Ids from the root to this one, separated by spaces.
    person = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    agent = models.ForeignKey(Party, models.CASCADE, null=True, related_name="+")
    pseudonym = models.CharField(max_length=40, blank=True)  # In place of both, after an erasure.
    is_organisations = models.BooleanField(default=False)
    granted_by = IdField()  # A member, an agent or a pseudonym.
    currency = models.CharField(max_length=3)
    version = models.PositiveIntegerField(default=1)
    known_kinds = models.TextField(blank=True)  # Of transaction, once approved at adherence 4.
    # On a root: new at every change in its tree, so that processes may keep the terms.
    revision = IdField()
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True, db_index=True)  # Until the log has noted it.

    def __str__(self) -> str:
        return self.id

    @property
    def is_budget(self) -> bool:
        return self.is_organisations and not (self.agent_id or self.pseudonym)


class Version(TenantModel):
    id = IdField("mdv")
    mandate = models.ForeignKey(Mandate, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    terms = models.TextField()
    document = models.TextField()  # Signed. Blank after an erasure.
    by = IdField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["mandate", "number"], name="one_mandate_version")
        ]

    def __str__(self) -> str:
        return self.id


class Transaction(TenantModel):
    id = IdField("txn")
    organisation = unchecked_organisation_key()
    mandate = _unchecked_key(Mandate, "transactions")
    action = models.CharField(max_length=200)
    vendor = models.TextField()
    category = models.TextField(blank=True)
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    trace = models.TextField()  # JSON: the versions that shaped the decision.
    created_at = models.DateTimeField()

    # `escalated` and `held` reserve the amount until `expires_at`.
    status = models.CharField(max_length=16)
    expires_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)  # When the sweep should look at it.
    approved_at = models.DateTimeField(null=True)
    settled = models.BigIntegerField(default=0)
    refunded = models.BigIntegerField(default=0)
    payment_reference = models.CharField(max_length=200, blank=True)
    flags = models.CharField(max_length=200, blank=True)  # Separated by spaces.
    entry_count = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["mandate", "created_at"], name="spend_by_mandate"),
            models.Index(fields=["organisation", "created_at"], name="spend_by_organisation"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="spend_due"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(amount__gt=0, refunded__gte=0, refunded__lte=models.F("settled")),
                name="refunds_within_settlement",
            )
        ]

    def __str__(self) -> str:
        return self.id

    def status_at(self, now: datetime) -> str:
        if self.expires_at and self.expires_at <= now:
            return {"held": "expired", "escalated": "blocked"}.get(self.status, self.status)
        return self.status


class Entry(TenantModel):
    """A line of the ledger. Lines are only appended; an erasure blanks their words."""

    id = IdField("ent")  # Or the digest of an agent and its Idempotency-Key.
    organisation = unchecked_organisation_key()
    transaction = _unchecked_key(Transaction, "entries")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=16)
    held = models.BigIntegerField()  # The change, as is `spent`.
    spent = models.BigIntegerField()
    counts_for = models.TextField()  # The mandates whose budgets it changes.
    by = IdField(blank=True)
    request_digest = IdField(blank=True)
    answer = models.TextField()  # The transaction as it then stood, with its signed receipt.
    created_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "entries"
        constraints = [
            models.UniqueConstraint(fields=["transaction", "number"], name="one_entry_in_turn")
        ]

    def __str__(self) -> str:
        return self.id


class Tally(TenantModel):
    """A sum of entries, for a mandate and all below it. See `protocol/windows.py`."""

    pk = models.CompositePrimaryKey("mandate_id", "slot")
    organisation = unchecked_organisation_key()
    mandate = _unchecked_key(Mandate, "+")
    slot = models.BigIntegerField()
    amount = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return str(self.slot)


class Turn(TenantModel):
    """Someone's turn to answer an escalation. Each stage needs one yes, and then goes."""

    id = IdField("trn")
    transaction = models.ForeignKey(Transaction, models.CASCADE, related_name="turns")
    stage = models.PositiveSmallIntegerField()
    approver_id = IdField()  # No key: a stage must not vanish with its approvers.
    opens_at = models.DateTimeField()
    closes_at = models.DateTimeField()
    allows_on_timeout = models.BooleanField()
    item_id = IdField(blank=True)  # Once it was put to them.
    mail_at = models.DateTimeField(null=True)  # Until they were written to.

    def __str__(self) -> str:
        return self.id


class Notice(TenantModel):
    """An agent's signal, or a sign of drift."""

    id = IdField("ntc")
    mandate = models.ForeignKey(Mandate, models.CASCADE, related_name="notices")
    kind = models.CharField(max_length=32)
    is_agents = models.BooleanField()  # Its words are then for the agent's person alone.
    message = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.id


class Dispute(TenantModel):
    id = IdField("dsp")
    transaction = models.OneToOneField(Transaction, models.CASCADE, related_name="dispute")
    reason = models.TextField()
    outcome = models.CharField(max_length=16, blank=True)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    resolved_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.id
