from typing import Any

from django.contrib.auth.backends import ModelBackend

from apps.tenants.models import User


class PasswordBackend(ModelBackend):
    """Logins may share an address that they have not confirmed. The password tells them apart."""

    def authenticate(self, request: Any, *args: Any, **given: Any) -> User | None:
        logins = User.objects.filter(email=given["email"].lower()).order_by("-email_confirmed")
        if not logins:
            User().set_password(given["password"])  # An unknown address takes as long.
        return next((user for user in logins if user.check_password(given["password"])), None)
