from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F, QuerySet
from django.http import HttpRequest

from apps.accounts import members
from apps.audit.admin.operations import operation
from apps.audit.admin.pages import Pages, link_to, with_name
from apps.audit.admin.site import actor_of, site
from apps.consent.models import Seat
from apps.consent.services import readers
from apps.core.errors import Invalid
from apps.tenants.actors import Actor
from apps.tenants.models import Party

ABOUT_INVITING = (
    "Clients join as members, and so can read topics that are shared with the organisation. "
    "Where no mail is set up, the inviter holds the link, and by trying it can learn whether an "
    "address is a member’s. Allow it only to someone whom you trust with that."
)


class SeatForm(forms.Form):
    party = forms.ModelChoiceField(
        Party.objects.filter(person=None, removed_at=None).order_by("name"), label="Reads for"
    )
    email = forms.EmailField(help_text="Of someone who has joined, usually as a stakeholder.")
    may_invite = forms.BooleanField(
        label="May invite new clients", required=False, help_text=ABOUT_INVITING
    )


@admin.register(Seat, site=site)
class SeatPages(Pages[Seat]):
    place, icon = 35, "handshake"
    about = "Who reads for a stakeholder in the portal. Each person accepts a new login first."
    list_display = ["reads_for", "login", "may_invite", "created_at"]
    search_fields = ["label"]
    actions = ["allow_inviting", "stop_inviting", "remove"]
    add_form, add_verb = SeatForm, "Add a portal login"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Seat]:
        rows = super().get_queryset(request).annotate(label=F("party__name"))
        return rows.filter(party__removed_at=None).prefetch_related(with_name("member"))

    @admin.display(ordering="label")
    def reads_for(self, seat: Seat) -> str:
        return self.label(seat)

    def login(self, seat: Seat) -> str | None:
        return link_to(seat.member)

    def add(self, request: HttpRequest, **fields: Any) -> None:
        member = members.with_address(fields["email"])
        if member is None:
            raise Invalid("Nobody here has that address.", "Invite them as a stakeholder first.")
        party_id, may_invite = fields["party"].id, fields["may_invite"]
        readers.add_seat(actor_of(request), party_id, member.id, may_invite=may_invite)

    @operation("Allow inviting", ABOUT_INVITING, applies=lambda seat: not seat.may_invite)
    def allow_inviting(self, actor: Actor, seat: Seat) -> None:
        readers.set_inviting(actor, seat.id, allowed=True)

    @operation(
        "Stop inviting",
        "The login’s open invitations are revoked. It goes on reading.",
        applies=lambda seat: seat.may_invite,
    )
    def stop_inviting(self, actor: Actor, seat: Seat) -> None:
        readers.set_inviting(actor, seat.id, allowed=False)

    @operation(
        "Remove",
        "The login stops reading at once, and its invitations are revoked. "
        "If it is added again, each person must accept it again.",
        applies=lambda seat: True,
    )
    def remove(self, actor: Actor, seat: Seat) -> None:
        readers.remove_seat(actor, seat.id)
