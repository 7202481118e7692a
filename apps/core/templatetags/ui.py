import re
from functools import cache

from django import template
from django.conf import settings
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


@register.simple_tag
def icon(name: str) -> SafeString:
    """A Lucide icon from `static/vendor/lucide`. It is decoration: label its button."""
    return _icon(name)


@cache
def _icon(name: str) -> SafeString:
    source = (settings.ASSET_DIR / "static/vendor/lucide" / f"{name}.svg").read_text()
    shapes = re.sub(r"\s+", " ", source[source.index(">", source.index("<svg")) + 1 :])
    return mark_safe(f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">{shapes.strip()}')
