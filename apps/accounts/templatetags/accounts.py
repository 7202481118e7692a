from typing import Any

from django import template
from django.conf import settings

from apps.accounts.views.security import OPERATOR_ENTRY_SEEN_KEY
from apps.tenants.models import Role

register = template.Library()


@register.simple_tag
def sign_in_options() -> dict[str, Any]:
    return {
        "provider": settings.OIDC_NAME if settings.OIDC_ISSUER else "",
        "mail": settings.SENDS_MAIL,
        "sign_up": settings.SIGN_UP_OPEN,
    }


@register.filter
def has_workspace(request: Any) -> bool:
    member = request.member
    return bool(member and member.role != Role.STAKEHOLDER and not request.lacks_second_factor)


@register.filter
def account_frame(request: Any) -> str:
    """The sidebar shows the organisation's data, so it is for those who may see that."""
    return "frame.html" if has_workspace(request) else "accounts/outside.html"


@register.filter
def unseen_operator_entry(request: Any) -> Any:
    entry = getattr(request.user, "operator_entry_at", None)
    return entry if str(entry) != request.session.get(OPERATOR_ENTRY_SEEN_KEY) else None
