from typing import Any

from django.contrib.auth import logout
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils import timezone

from apps.accounts import logins
from apps.accounts.pages import go_to
from apps.core.middleware import Handler
from apps.tenants.models import Member
from apps.tenants.scope import every_organisation, scope

MEMBER_KEY = "member_id"
TOKEN_KEY = "token_id"

# The login's own pages. They show nothing of an organisation to someone who lacks its factor.
OPEN_WITHOUT_FACTOR = ("/accounts/", "/invitations/", "/login", "/logout")


def reachable_members(request: HttpRequest) -> list[Member]:
    """A browser that signed in with a token reaches that membership, while the token lasts."""
    if not request.user.is_authenticated:
        return []
    members = Member.objects.filter(user=request.user, removed_at=None)
    if token_id := request.session.get(TOKEN_KEY):
        unexpired = Q(tokens__expires_at=None) | Q(tokens__expires_at__gt=timezone.now())
        members = members.filter(unexpired, tokens=token_id, tokens__revoked_at=None)
    with every_organisation(because="the login's memberships decide which scope to open"):
        return list(members.select_related("organisation", "user").order_by("created_at"))


def choose_member(request: Any) -> Member | None:
    """Sets `request.memberships`, and `request.member` to the one that the browser is in."""
    found = request.memberships = reachable_members(request)
    chosen = [member for member in found if member.id == request.session.get(MEMBER_KEY)]
    member = request.member = next(iter(chosen or found), None)
    return member


def membership(get_response: Handler) -> Handler:
    """Opens the scope of the browser's organisation, unless a required second factor is missing."""

    def middleware(request: Any) -> HttpResponseBase:
        member = choose_member(request)
        if member is None and request.session.get(TOKEN_KEY):
            logout(request)
        request.lacks_second_factor = bool(
            member
            and member.organisation.requires_second_factor
            and not logins.has_second_factor(member.user)
        )
        if request.lacks_second_factor:
            if not request.path_info.startswith(OPEN_WITHOUT_FACTOR):
                return go_to(request, reverse("security"))
            member = None
        with scope(member.organisation_id if member else None):
            return get_response(request)

    return middleware
