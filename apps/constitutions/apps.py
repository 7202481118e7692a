from collections.abc import Sequence
from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks

from apps.core.errors import Refusal


class ConstitutionsConfig(AppConfig):
    name = "apps.constitutions"

    def ready(self) -> None:
        for listener in ("founding", "transitions", "questions"):
            import_module(f"{self.name}.services.{listener}")
        checks.register(check_hooks_file)


def check_hooks_file(**_: Any) -> Sequence[checks.Error]:
    from apps.constitutions import operator_hooks

    try:
        operator_hooks.chains(settings.HOOKS_FILE)
    except (OSError, ValueError, Refusal) as error:
        return [checks.Error(f"PCP_HOOKS_FILE cannot be used. {error}", id="retinue.E020")]
    return []
