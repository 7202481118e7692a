from typing import Any

from django import template

from apps.inbox.services import waiting_for

register = template.Library()


@register.simple_tag(takes_context=True)
def waiting_count(context: Any) -> int:
    return waiting_for(context["request"].member.id).count()
