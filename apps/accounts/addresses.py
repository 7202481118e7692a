"""What mail can prove: that a person reads an address, and may therefore reset its password."""

import threading

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.urls import reverse

from apps.accounts import logins, mail
from apps.core.errors import Forbidden, Unauthorised, Unavailable
from apps.tenants.models import User

CONFIRMATION_SECONDS = 24 * 3600


def ask_to_confirm(user: User, email: str) -> None:
    if not settings.SENDS_MAIL:
        raise Forbidden(
            "This server sends no mail, so it cannot confirm an address.", "Ask its operator."
        )
    email = logins.clean_email(email)
    url = reverse("confirm-email", args=[signing.dumps(email, salt=_salt(user))])
    if not mail.deliver(mail.compose(email, "confirm", path=url)):
        raise Unavailable("The mail could not be sent.", "Try later, or tell the operator.")


def to_confirm(user: User, proof: str) -> str:
    """Only the login that asked can use the link, or the owner's click would serve a squatter."""
    try:
        return str(signing.loads(proof, salt=_salt(user), max_age=CONFIRMATION_SECONDS))
    except signing.BadSignature:
        raise Unauthorised(
            "This link was used, has expired, or is for another login.",
            "Ask for a new one on the Security page.",
        ) from None


def offer_reset(email: str) -> None:
    user = User.objects.filter(email=logins.clean_email(email), email_confirmed=True).first()
    if user and user.has_usable_password():
        url = reverse("reset-password", args=[user.pk, default_token_generator.make_token(user)])
        message = mail.compose(user.email, "reset", path=url)
        # Waiting for the mail server would show which addresses have a login.
        threading.Thread(target=mail.deliver, args=[message], name="mail").start()


def to_reset(user_id: str, proof: str) -> User:
    user = User.objects.filter(pk=user_id, email_confirmed=True).first()
    if user is None or not default_token_generator.check_token(user, proof):
        raise Unauthorised("This link was already used, or has expired.", "Ask for a new one.")
    return user


def _salt(user: User) -> str:
    return f"confirm {user.pk} {user.email} {user.email_confirmed} {user.get_session_auth_hash()}"
