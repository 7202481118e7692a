from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from apps.accounts.models import SignInLink
from apps.core.sweeps import sweep
from apps.tenants.scope import every_organisation


@sweep(every_seconds=3600)
def forget_expired_sign_ins() -> None:
    SessionStore.clear_expired()
    with every_organisation(because="links expire by age alone"):
        SignInLink.objects.filter(expires_at__lte=timezone.now()).delete()
