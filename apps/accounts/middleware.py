from django.contrib.auth import logout
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from apps.core.middleware import Handler
from apps.tenants.models import Member
from apps.tenants.scope import every_organisation, scope

MEMBER_KEY = "member_id"
TOKEN_KEY = "token_id"


def find_member(request: HttpRequest) -> Member | None:
    """A browser that signed in with a token reaches that membership, while the token lasts."""
    if not request.user.is_authenticated:
        return None
    members = Member.objects.filter(user=request.user, removed_at=None)
    if token_id := request.session.get(TOKEN_KEY):
        unexpired = Q(tokens__expires_at=None) | Q(tokens__expires_at__gt=timezone.now())
        members = members.filter(unexpired, tokens=token_id, tokens__revoked_at=None)
    with every_organisation(because="the login's memberships decide which scope to open"):
        found = list(members.select_related("organisation", "user").order_by("created_at"))
    chosen = [member for member in found if member.id == request.session.get(MEMBER_KEY)]
    return next(iter(chosen or found), None)


def membership(get_response: Handler) -> Handler:
    """Sets `request.member` and opens its organisation's scope."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        member = request.member = find_member(request)  # type: ignore[attr-defined]
        if member is None and request.session.get(TOKEN_KEY):
            logout(request)
        with scope(member.organisation_id if member else None):
            return get_response(request)

    return middleware
