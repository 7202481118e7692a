"""The ways in that are ours: a personal token, and the operator's link."""

from datetime import timedelta

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from apps.accounts.middleware import TOKEN_KEY
from apps.accounts.models import SignInLink
from apps.audit import services as audit
from apps.core.errors import Unauthorised
from apps.core.sql import Database
from apps.tenants.actors import EVERY_SCOPE, Actor
from apps.tenants.models import Member
from apps.tenants.scope import every_organisation, scope
from apps.tokens import rate_limit
from apps.tokens.authentication import authenticate
from apps.tokens.models import Kind, digest_of
from apps.tokens.services import new_secret

LINK_LIFETIME = timedelta(hours=24)


@transaction.atomic
def create_link(actor: Actor, member: Member) -> str:
    secret = new_secret()
    SignInLink.objects.create(
        organisation_id=member.organisation_id,
        digest=digest_of(secret),
        member=member,
        expires_at=timezone.now() + LINK_LIFETIME,
    )
    audit.record(actor, "member.sign_in_link_created", member.id, person_id=member.id)
    return reverse("sign-in-link", args=[secret])


@transaction.atomic
def use_link(secret: str) -> Member:
    with every_organisation(because="the link says whose it is"):
        links = SignInLink.objects.filter(
            digest=digest_of(secret), expires_at__gt=timezone.now(), member__removed_at=None
        )
        link = links.select_related("member__user").first()
        if link is None or not link.delete()[0]:
            raise Unauthorised("This link was already used, or has expired.", "Ask for a new one.")
    return link.member


def use_token(secret: str) -> tuple[Member, str]:
    """Gives the member and the token's id. A browser can do everything, so the token must too."""
    credential = authenticate(Database(), secret.strip())
    if credential.kind != Kind.PERSONAL or EVERY_SCOPE not in credential.actor.scopes:
        raise Unauthorised("That token cannot sign in.", "Use your admin token.")
    with scope(credential.actor.organisation_id):
        rate_limit.admit(credential.token_id)
        member = Member.objects.select_related("user").get(pk=credential.actor.person_id)
    return member, credential.token_id


def follow_token(request: HttpRequest, old_token_id: str | None, new_token_id: str) -> None:
    """Keeps a browser signed in when it replaces the token that it signed in with."""
    if old_token_id and request.session.get(TOKEN_KEY) == old_token_id:
        request.session[TOKEN_KEY] = new_token_id
