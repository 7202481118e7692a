from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.db import transaction
from django.http import HttpRequest

from apps.accounts.middleware import MEMBER_KEY, TOKEN_KEY, choose_member
from apps.audit import services as audit
from apps.tenants.actors import Actor
from apps.tenants.models import User
from apps.tenants.scope import scope


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def post_login(self, request: HttpRequest, user: User, **options: Any) -> Any:
        """Every way in ends here."""
        entry = options.get("signal_kwargs") or {}
        request.session[MEMBER_KEY] = entry.get(MEMBER_KEY)
        request.session[TOKEN_KEY] = entry.get(TOKEN_KEY)
        if member := choose_member(request):
            with scope(member.organisation_id), transaction.atomic():
                actor = Actor.person(member)._replace(token_id=entry.get(TOKEN_KEY))
                audit.record(actor, "member.signed_in", member.id)
        return super().post_login(request, user, **options)

    def add_message(self, *args: Any, **options: Any) -> None:
        """The next page already shows that one is signed in or out."""
