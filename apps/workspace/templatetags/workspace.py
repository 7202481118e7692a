from typing import Any

from django import template

from apps.tenants.actors import Actor
from apps.tenants.models import Role
from apps.workspace import tree

register = template.Library()


@register.inclusion_tag("workspace/tree.html", takes_context=True)
def session_tree(context: template.Context) -> dict[str, Any]:
    member, current = context["request"].member, context.get("session")
    if member is None or member.role == Role.STAKEHOLDER:
        return {}
    mine, theirs = tree.groups(Actor.person(member), current)
    return {"mine": mine, "theirs": theirs, "current": current and current.id, "me": member.id}


@register.filter
def short_name(email: str) -> str:
    """As in the admin, others in the organisation do not see a login's whole address."""
    return email.partition("@")[0]
