"""Limits on attempts. The rates are in `config/sign_in.py`, and the counts in the database."""

from typing import Any

from allauth.core.internal import ratelimit
from django.http import HttpRequest

from apps.core.errors import RateLimited


def count(request: HttpRequest, action: str, key: str = "") -> Any:
    """Counts an attempt before it is made. `rollback()` on the result forgives one that worked."""
    usage = ratelimit.consume(
        request, app="allauth.account", action=action, key=key.lower(), limit_get=True
    )
    if not usage:
        raise RateLimited("There were too many attempts.", "Wait five minutes, then try again.")
    return usage
