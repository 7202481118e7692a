"""A stakeholder's logins. Each reads a person only once that person has accepted it."""

from django.db import transaction
from django.db.models import Q

from apps.accounts import members
from apps.accounts.parties import access_party
from apps.audit import services as audit
from apps.consent import selectors
from apps.consent.models import Seat
from apps.core.errors import Conflict, NotFound
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Member, Party


@transaction.atomic
def add_seat(actor: Actor, party_id: str, member_id: str, *, may_invite: bool = False) -> Seat:
    members.lock_as_admin(actor)
    party = access_party(actor, party_id)
    member = Member.objects.filter(pk=member_id, removed_at=None).first()
    if party.kind == AGENT or member is None:
        raise NotFound("member" if member is None else "stakeholder")
    if Seat.objects.filter(party=party, member=member).exists():
        raise Conflict("That login already reads for this party.")
    seat = Seat.objects.create(
        organisation_id=actor.organisation_id, party=party, member=member, may_invite=may_invite
    )
    announce(party)
    _record(actor, "seat.added", seat)
    return seat


@transaction.atomic
def remove_seat(actor: Actor, seat_id: str) -> None:
    _remove(actor, _access_seat(actor, seat_id))


@transaction.atomic
def set_inviting(actor: Actor, seat_id: str, *, allowed: bool) -> None:
    """People who accepted the login need not do so again."""
    seat = _access_seat(actor, seat_id)
    seat.may_invite = allowed
    seat.save(update_fields=["may_invite"])
    if not allowed:
        _withdraw_invitations(actor, seat)
    _record(actor, "seat.changed", seat)


@members.on_removal
def _remove_seats(actor: Actor, member: Member) -> None:
    """Or being invited back would restore what people had accepted."""
    for seat in Seat.objects.filter(member=member):
        _remove(actor, seat)


def announce(party: Party) -> None:
    """The party has a new token or login. A sweep tells its people."""
    if party.kind != AGENT:
        selectors.live().filter(party=party).update(has_new_reader=True)


def _access_seat(actor: Actor, seat_id: str) -> Seat:
    members.lock_as_admin(actor)
    seat = Seat.objects.filter(pk=seat_id).first()
    if seat is None:
        raise NotFound("portal login")
    return seat


def _withdraw_invitations(actor: Actor, seat: Seat) -> None:
    members.withdraw_invitations(actor, Q(invited_by_id=seat.member_id) & ~Q(leads_to=""))


def _remove(actor: Actor, seat: Seat) -> None:
    _withdraw_invitations(actor, seat)
    _record(actor, "seat.removed", seat)
    seat.delete()


def _record(actor: Actor, action: str, seat: Seat) -> None:
    details = {"party_id": seat.party_id, "may_invite": seat.may_invite}
    audit.record(actor, action, seat.id, person_id=seat.member_id, details=details)
