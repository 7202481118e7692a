from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.db import connection


class TenantsConfig(AppConfig):
    name = "apps.tenants"

    def ready(self) -> None:
        checks.register(check_instance_secret, "instance")


def check_instance_secret(*, databases: Sequence[str] | None, **_: Any) -> list[checks.Error]:
    """With another secret the instance would run, but could read none of its keys."""
    from apps.core import keys
    from apps.tenants.models import Organisation
    from apps.tenants.scope import every_organisation

    if not databases or Organisation._meta.db_table not in connection.introspection.table_names():
        return []
    with every_organisation(because="any organisation's key shows whether the secret fits"):
        wrapped = Organisation.objects.values_list("wrapped_key", flat=True).first()
    try:
        if wrapped:
            keys.unwrap(wrapped)
    except keys.DecryptionError:
        message = "PCP_INSTANCE_SECRET is not the secret that protects this database's keys."
        hint = (
            "Restore that value, or the file `instance-secret` in the data folder. "
            "If `retinue rotate_secret` was interrupted, run it again."
        )
        return [checks.Error(message, hint, id="retinue.E001")]
    return []
