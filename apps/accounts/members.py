"""Organisations and their members."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts import parties
from apps.accounts.checks import clean_field
from apps.accounts.models import Invitation, SignInLink
from apps.audit import services as audit
from apps.core.errors import Conflict, Forbidden, Invalid, NotFound
from apps.core.text import single_line
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Organisation, Role, User
from apps.tenants.scope import every_organisation, scope
from apps.tokens import services as tokens

MIN_EVENT_RETENTION_DAYS = 30  # People get time to see what was done, and to keep its proof.
SETTINGS = (
    "name",
    "trash_retention_days",
    "idle_session_days",
    "event_retention_days",
    "requires_second_factor",
)
MAX_RETENTION_DAYS = 3650


Founder = Callable[[Organisation], None]

_founders: list[Founder] = []


def on_founding(founder: Founder) -> Founder:
    """For upper apps. It is called within the transaction and scope of each new organisation."""
    _founders.append(founder)
    return founder


Leaver = Callable[[Actor, Member], None]

_leavers: list[Leaver] = []


def on_removal(leaver: Leaver) -> Leaver:
    """For upper apps. It is called within the transaction that removes a member."""
    _leavers.append(leaver)
    return leaver


def furnish(actor: Actor, organisation: Organisation) -> None:
    with scope(organisation.id):
        audit.record(actor, "organisation.created", organisation.id)
        for founder in _founders:
            founder(organisation)


@transaction.atomic
def ensure_organisation(slug: str) -> Organisation:
    with every_organisation(because="the operator names an organisation by its slug"):
        name = slug.replace("-", " ").capitalize()
        organisation, created = Organisation.objects.get_or_create(
            slug=slug, defaults={"name": name}
        )
        if created:
            furnish(Actor.operator(organisation.id), organisation)
    return organisation


@transaction.atomic
def update_organisation(actor: Actor, **fields: Any) -> Organisation:
    organisation = lock_as_admin(actor)
    if unknown := sorted(set(fields) - set(SETTINGS)):
        raise Invalid(f"An organisation has no setting {unknown[0]!r}.", path=unknown[:1])
    if "name" in fields:
        fields["name"] = single_line(fields["name"])
    fields = {name: clean_field(Organisation, name, value) for name, value in fields.items()}
    if not 1 <= fields.get("trash_retention_days", 1) <= MAX_RETENTION_DAYS:
        message = f"Trash is kept for 1 to {MAX_RETENTION_DAYS:,} days."
        raise Invalid(message, path=["trash_retention_days"])
    days = fields.get("idle_session_days")
    if days is not None and not 1 <= days <= MAX_RETENTION_DAYS:
        message = (
            f"Idle sessions move to the trash after 1 to {MAX_RETENTION_DAYS:,} days, or never."
        )
        raise Invalid(message, path=["idle_session_days"])
    days = fields.get("event_retention_days")
    if days is not None and not MIN_EVENT_RETENTION_DAYS <= days <= MAX_RETENTION_DAYS:
        limits = f"{MIN_EVENT_RETENTION_DAYS} to {MAX_RETENTION_DAYS:,}"
        message = f"Audit events are kept for {limits} days, or for ever."
        raise Invalid(message, path=["event_retention_days"])
    changed = sorted(name for name in fields if fields[name] != getattr(organisation, name))
    if changed:
        for name in changed:
            setattr(organisation, name, fields[name])
        organisation.save(update_fields=changed)
        audit.record(actor, "organisation.updated", organisation.id, details={"fields": changed})
    return organisation


def lock_organisation() -> Organisation:
    """Changes to who belongs take turns, so two admins cannot remove each other."""
    return Organisation.objects.select_for_update(no_key=True).get()


def lock_as_admin(actor: Actor) -> Organisation:
    actor.require_admin()
    organisation = lock_organisation()
    if actor.member_id and not _admins().filter(pk=actor.member_id).exists():
        raise Forbidden("You are no longer an admin of the organisation.", "Ask an admin.")
    return organisation


def with_address(email: str) -> Member | None:
    found = Member.objects.filter(user__email=email.lower(), removed_at=None)
    return found.order_by("-user__email_confirmed").first()


@transaction.atomic
def ensure_member(actor: Actor, email: str, role: str, *, is_founder: bool = False) -> Member:
    """For the operator, who vouches for the address. It changes no role."""
    lock_as_admin(actor)
    user = User.objects.filter(email=email.lower(), email_confirmed=True).first()
    member = with_address(email)
    if member is None:
        user = user or User.objects.create_user(email, email_confirmed=True)
        return add(actor, user, role, is_founder=is_founder)
    if member.user != user:
        raise Conflict(
            f"Someone joined as {member} and has not confirmed that address. If you know that "
            "they own it, add --same-person. If not, have an admin remove them first."
        )
    if member.role != role:
        raise Conflict(f"{member} is already in the organisation as {member.role}.")
    return member


def add(actor: Actor, user: User, role: str, *, is_founder: bool = False) -> Member:
    """The caller holds the organisation's lock. A login that was removed gets its data back."""
    member = Member.objects.filter(user=user).first()
    if member:
        _stop_access(actor, member)  # A request under way at the removal may have made a token.
    else:
        member = Member(organisation_id=actor.organisation_id, user=user, is_founder=is_founder)
    member.role, member.removed_at = role, None
    member.save()
    audit.record(actor, "member.added", member.id, person_id=member.id, details={"role": role})
    return member


@transaction.atomic
def change_role(actor: Actor, member_id: str, role: str) -> Member:
    member = _access_member(actor, member_id)
    earlier = member.role
    if clean_field(Member, "role", role) == earlier:
        return member
    _step_down(actor, member)
    if Role.STAKEHOLDER in (role, earlier):  # A stakeholder has no tokens and no agents.
        _stop_access(actor, member)
    member.role = role
    member.save(update_fields=["role", "is_founder"])
    details = {"from": earlier, "to": role}
    audit.record(actor, "member.role_changed", member.id, person_id=member.id, details=details)
    return member


@transaction.atomic
def remove(actor: Actor, member_id: str) -> Member:
    """Their tokens and agents stop for good. What they recorded stays."""
    return dismiss(actor, _access_member(actor, member_id))


def dismiss(actor: Actor, member: Member) -> Member:
    """The caller holds the organisation's lock, and has decided that the actor may."""
    _step_down(actor, member)
    _stop_access(actor, member)
    withdraw_invitations(actor, Q(email=member.user.email))
    for leaver in _leavers:
        leaver(actor, member)
    member.removed_at = timezone.now()
    member.save(update_fields=["removed_at", "is_founder"])
    audit.record(actor, "member.removed", member.id, person_id=member.id)
    return member


def withdraw_invitations(actor: Actor, which: Q) -> None:
    for invitation in Invitation.objects.filter(which, accepted_at=None, revoked_at=None):
        invitation.revoked_at = timezone.now()
        invitation.save(update_fields=["revoked_at"])
        audit.record(actor, "invitation.revoked", invitation.id)


def _admins() -> QuerySet[Member]:
    return Member.objects.filter(role=Role.ADMIN, removed_at=None)


def _access_member(actor: Actor, member_id: str) -> Member:
    lock_as_admin(actor)
    member = Member.objects.filter(pk=member_id, removed_at=None).first()
    if member is None:
        raise NotFound("member")
    return member


def _step_down(actor: Actor, member: Member) -> None:
    if member.role != Role.ADMIN:
        return
    if not _admins().exclude(pk=member.pk).exists():
        raise Conflict(
            f"{member} is the organisation's last admin.",
            "Make someone else an admin first.",
            code="LAST_ADMIN",
        )
    withdraw_invitations(actor, Q(invited_by=member))  # They know these links.


def _stop_access(actor: Actor, member: Member) -> None:
    actor = actor._replace(is_admin=True)  # The caller has decided; it may be an invitation.
    parties.remove_agents_of(actor, member.id)
    tokens.revoke_all(actor, member.tokens.all())
    SignInLink.objects.filter(member=member).delete()
    member.is_founder = False  # Or the next start would issue the admin token again.
