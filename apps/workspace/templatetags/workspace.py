from functools import lru_cache
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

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
    return {
        "mine": mark_safe("".join(map(_markup, mine))),
        "theirs": mark_safe("".join(map(_markup, theirs))),
        "current": current.id if current else "",
    }


@lru_cache(maxsize=1000)
def _markup(group: tree.Group) -> str:
    """Keyed by all that it shows, so it is never stale. Drawing the tree was half of each page."""
    return render_to_string("workspace/tree_group.html", {"group": group})


@register.filter
def short_name(email: str) -> str:
    """As in the admin, others in the organisation do not see a login's whole address."""
    return email.partition("@")[0]
