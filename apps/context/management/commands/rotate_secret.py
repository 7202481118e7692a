import fcntl
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

from allauth.mfa import utils as mfa
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management import BaseCommand, CommandError
from django.db import transaction
from django.test import override_settings
from django.utils import timezone

from apps.audit import services as audit
from apps.core import keys
from apps.tenants.actors import Actor
from apps.tenants.models import Organisation
from apps.tenants.scope import every_organisation

NEW_SECRET = "PCP_NEW_INSTANCE_SECRET"
MIN_SECRET_LENGTH = 32
ENCRYPTED = ("secret", "seed", "migrated_codes")  # In the data of a second factor.


class Command(BaseCommand):
    help = (
        "Wrap every key in a new instance secret. Stop the service first. If PCP_INSTANCE_SECRET "
        f"is set, give the new one in {NEW_SECRET}. If it is interrupted, run it again."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        given = os.environ.get(NEW_SECRET, "").strip()
        in_environment = bool(os.environ.get("PCP_INSTANCE_SECRET", "").strip())
        if (given or in_environment) and len(given) < MIN_SECRET_LENGTH:
            raise CommandError(
                f"Set {NEW_SECRET} to at least {MIN_SECRET_LENGTH} characters. "
                "`openssl rand -hex 32` makes one."
            )
        if given == settings.SECRET_KEY:
            raise CommandError(f"{NEW_SECRET} is the secret that is in use.")
        if in_environment:
            self.rewrap(given)
            self.stdout.write("Set PCP_INSTANCE_SECRET to the new secret, and start the service.")
            return
        # Two at once could leave one's secret in the file, and the keys in the other's.
        with (settings.DATA_DIR / "rotation.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CommandError("Another rotation is running. Let it finish.") from None
            self.rotate_file(settings.DATA_DIR / "instance-secret", given)

    def rotate_file(self, path: Path, given: str) -> None:
        pending = path.with_suffix(".new")
        if not pending.exists():  # The secret is on disk before any key depends on it.
            _write(pending, given or secrets.token_hex(32))
        secret = pending.read_text().strip()
        if given and given != secret:
            raise CommandError(f"A rotation was interrupted. Finish it without {NEW_SECRET}.")
        self.rewrap(secret)
        retired = path.with_suffix(f".until-{timezone.now():%Y%m%dT%H%M%S%f}")
        _write(retired, settings.SECRET_KEY)
        pending.replace(path)
        self.stdout.write(
            f"The new secret is in {path}. Start the service.\n"
            f"Earlier backups need the old one: move {retired} to where they are, or delete it."
        )

    @transaction.atomic
    def rewrap(self, secret: str) -> None:
        """All keys or none, so that one secret always opens the whole database."""
        with every_organisation(because="the secret is the instance's"):
            # A running service makes a person's key under this lock, so none is made behind us.
            organisations = list(Organisation.objects.select_for_update(no_key=True))
            count = sum(_rewrap_column(field, secret) for field in keys.wrapped_key_fields())
            _reencrypt_second_factors(secret)
            if count:
                Session.objects.all().delete()  # The old secret signed them.
                for organisation in organisations:
                    audit.record(Actor.operator(organisation.pk), "instance.secret_rotated")
        self.stdout.write(f"Keys wrapped in the new secret: {count}.")


def _rewrap_column(field: Any, secret: str) -> int:
    rows = field.model._base_manager
    count = 0
    for pk, wrapped in list(rows.values_list("pk", field.name)):
        try:
            rewrapped = keys.rewrap(wrapped, secret)
        except keys.DecryptionError:
            raise CommandError(
                f"Neither the present secret nor the new one opens {field} of {pk}. "
                "Nothing was changed."
            ) from None
        if rewrapped:
            count += rows.filter(pk=pk).update(**{field.name: rewrapped})
    return count


def _reencrypt_second_factors(secret: str) -> None:
    """A login has no key of its own: allauth's adapter derives one from the secret in settings."""
    new_secret = override_settings(SECRET_KEY=secret)

    def again(stored: Any) -> Any:
        if isinstance(stored, list):
            return [again(item) for item in stored]
        try:
            plain = mfa.decrypt(stored)
        except keys.DecryptionError:  # An earlier run came this far.
            return stored
        with new_secret:
            return mfa.encrypt(plain)

    for factor in Authenticator.objects.exclude(type=Authenticator.Type.WEBAUTHN):
        factor.data |= {name: again(it) for name, it in factor.data.items() if name in ENCRYPTED}
        factor.save(update_fields=["data"])


def _write(path: Path, secret: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as private_file:
        print(secret, file=private_file, flush=True)
        os.fsync(private_file.fileno())
    Path(private_file.name).replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
