"""A login belongs to no organisation. It goes with its last membership."""

import re
from typing import Any

from allauth.core.internal import ratelimit
from django.conf import settings
from django.contrib.sessions.models import Session as Browser

from apps.tenants.models import Member, User
from apps.tenants.scope import every_organisation

BATCH_SIZE = 500
LOGIN_ID = re.compile(r"'(usr_[\w-]+)'")


def _stand_in_address(member: Member) -> str:
    return f"{member.id}@erased.invalid".lower()


def is_detached(member: Member) -> bool:
    return member.user.email == _stand_in_address(member) and not member.user.has_usable_password()


def detach(member: Member) -> None:
    """The member gets a login that nobody can use, so no invitation brings their data back."""
    login = User.objects.select_for_update().get(pk=member.user_id)
    member.user = User.objects.create_user(_stand_in_address(member))
    member.save(update_fields=["user"])
    with every_organisation(because="the login stays while it has any membership"):
        if not Member.objects.filter(user=login).exists():
            _forget_attempts(login)
            login.delete()


def _forget_attempts(login: User) -> None:
    names = [f"mfa-auth-user-{login.pk}"]
    # Or erasing a login would reset the count of guesses at a namesake's password.
    if not User.objects.filter(email=login.email).exclude(pk=login.pk).exists():
        names.append(login.email)
    no_request: Any = None
    for action in settings.ACCOUNT_RATE_LIMITS:
        for name in names:
            ratelimit.clear(no_request, app="allauth.account", action=action, per="key", key=name)


def forget_browsers(after: str) -> str:
    """Deletes a batch of the sessions of logins that are gone. Gives the last key, or ""."""
    batch = list(Browser.objects.filter(pk__gt=after).order_by("pk")[:BATCH_SIZE])
    # Signed in, or half-way there.
    named = {it.pk: set(LOGIN_ID.findall(repr(it.get_decoded()))) for it in batch}
    present = set(
        User.objects.filter(pk__in=set().union(*named.values())).values_list("pk", flat=True)
    )
    Browser.objects.filter(pk__in=[key for key, ids in named.items() if ids - present]).delete()
    return batch[-1].pk if batch else ""
