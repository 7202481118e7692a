"""Open sign-up, which is off by default. Each newcomer gets an organisation of their own."""

import secrets

from django.conf import settings
from django.db import transaction

from apps.accounts import logins, members
from apps.core.errors import Forbidden
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Organisation, Role
from apps.tenants.scope import every_organisation, scope
from apps.tenants.wrapping import require_present_secret


def require_open() -> None:
    if not settings.SIGN_UP_OPEN:
        raise Forbidden("Sign-up is closed on this server.", "Ask an admin for an invitation.")


@transaction.atomic
def sign_up(email: str, password: str | None) -> Member:
    require_open()
    user = logins.create(email, password)
    with every_organisation(because="any organisation's key tells which secret is in use"):
        require_present_secret()
    # A slug that they chose could be the one that the operator later gives to `adduser`.
    organisation = Organisation(slug=f"org-{secrets.token_hex(8)}", name="Personal")
    with scope(organisation.id):
        organisation.save()
        actor = Actor.system(organisation.id)
        members.furnish(actor, organisation)
        return members.add(actor, user, Role.ADMIN)
