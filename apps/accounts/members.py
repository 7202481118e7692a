"""Organisations and their members."""

from django.db import transaction

from apps.audit import services as audit
from apps.core.errors import Conflict
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Organisation, User
from apps.tenants.scope import every_organisation


@transaction.atomic
def ensure_organisation(slug: str) -> Organisation:
    with every_organisation(because="the operator names an organisation by its slug"):
        name = slug.replace("-", " ").capitalize()
        organisation, created = Organisation.objects.get_or_create(
            slug=slug, defaults={"name": name}
        )
        if created:
            audit.record(Actor.operator(organisation.id), "organisation.created", organisation.id)
    return organisation


@transaction.atomic
def ensure_member(actor: Actor, email: str, role: str, *, is_founder: bool = False) -> Member:
    """Creates what is missing, and brings a removed member back. It changes no role."""
    actor.require_admin()
    user = User.objects.filter(email=email.lower()).first() or User.objects.create_user(email)
    member = Member.objects.filter(user=user).first()
    if member and member.removed_at is None:
        if member.role != role:
            raise Conflict(f"{user.email} is already in the organisation as {member.role}.")
        return member
    member = member or Member(
        organisation_id=actor.organisation_id, user=user, is_founder=is_founder
    )
    member.role, member.removed_at = role, None
    member.save()
    audit.record(actor, "member.added", member.id, person_id=member.id, details={"role": role})
    return member
