"""Invitations. One grants a membership: never a sign-in, and never a confirmed address."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from apps.accounts import members
from apps.accounts.checks import clean_field
from apps.accounts.models import Invitation
from apps.audit import services as audit
from apps.core.errors import Conflict, NotFound
from apps.tenants.actors import Actor
from apps.tokens.models import digest_of
from apps.tokens.services import new_secret

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(actor: Actor, *, email: str, role: str, base_url: str) -> tuple[Invitation, str]:
    """Gives the link, which is shown once. It replaces earlier invitations to the address."""
    organisation = members.lock_as_admin(actor)
    email = clean_field(Invitation, "email", email.strip().lower())
    role = clean_field(Invitation, "role", role)
    if members.with_address(email):
        raise Conflict(f"{email} is already a member.", "Change their role instead.")
    members.withdraw_invitations(actor, Q(email=email))
    secret = new_secret()
    invitation = Invitation.objects.create(
        organisation=organisation,
        digest=digest_of(secret),
        email=email,
        role=role,
        invited_by_id=actor.member_id,
        expires_at=timezone.now() + LIFETIME,
    )
    audit.record(actor, "invitation.created", invitation.id, details={"role": role})
    url = base_url.rstrip("/") + reverse("invitation", args=[secret])
    return invitation, url


@transaction.atomic
def revoke(actor: Actor, invitation_id: str) -> None:
    members.lock_as_admin(actor)
    invitation = Invitation.objects.filter(pk=invitation_id).first()
    if invitation is None:
        raise NotFound("invitation")
    if invitation.accepted_at:
        raise Conflict(f"{invitation.email} has already joined.", "Remove the member instead.")
    members.withdraw_invitations(actor, Q(pk=invitation.pk))
