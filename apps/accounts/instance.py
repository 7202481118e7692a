"""The instance as a whole: its migrations, its first organisation and its founder."""

from functools import cache

from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from apps.accounts import members
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Organisation, Role, User
from apps.tenants.scope import every_organisation, scope

FIRST_ORGANISATION = "default"
FOUNDER_EMAIL = "admin@localhost"


@cache
def _latest_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.leaf_nodes())


def needs_migration() -> bool:
    return not _latest_migrations() <= set(MigrationRecorder(connection).applied_migrations())


def is_founded() -> bool:
    with every_organisation(because="only an instance without organisations is new"):
        return Organisation.objects.exists()


def founder() -> Member | None:
    with every_organisation(because="the founder is the instance's, not one organisation's"):
        return Member.objects.filter(is_founder=True, removed_at=None).first()


@transaction.atomic
def found() -> None:
    """Creates the first organisation and its first admin, who is also the operator."""
    organisation = members.ensure_organisation(FIRST_ORGANISATION)
    with scope(organisation.id):
        actor = Actor.operator(organisation.id)
        member = members.ensure_member(actor, FOUNDER_EMAIL, Role.ADMIN, is_founder=True)
    User.objects.filter(pk=member.user_id).update(is_superuser=True)
