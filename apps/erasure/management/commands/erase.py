from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.urls import reverse

from apps.core.errors import Refusal
from apps.core.processes import local_url
from apps.erasure import services
from apps.tenants.actors import Actor
from apps.tenants.models import Member
from apps.tenants.scope import every_organisation, scope


class Command(BaseCommand):
    help = "Erase a member who asked for it and cannot sign in. It cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("member", help="an email address, or a member's id")
        parser.add_argument("--org", required=True, metavar="SLUG")
        parser.add_argument("--yes", action="store_true", help="without it, nothing is erased")

    def handle(self, *, member: str, org: str, yes: bool, **_: Any) -> None:
        which = {"user__email": member.lower()} if "@" in member else {"pk": member}
        with every_organisation(because="the operator names an organisation by its slug"):
            found = list(Member.objects.filter(organisation__slug=org.lower(), **which))
        if not found:
            raise CommandError(f"{member} is no member of {org}.")
        if len(found) > 1:
            ids = ", ".join(f"{it.id} (joined {it.created_at:%Y-%m-%d})" for it in found)
            raise CommandError(f"Several members have used {member}. Name one: {ids}")
        place = found[0]
        if not yes:
            raise CommandError(f"This erases all data of {place} in {org}. Add --yes to do it.")
        try:
            with scope(place.organisation_id):
                erasure = services.erase_member(Actor.operator(place.organisation_id), place.id)
        except Refusal as refusal:
            raise CommandError(" ".join([refusal.message, *refusal.next_steps])) from None
        self.stdout.write("Their access has ended, and the worker erases the rest. Their receipt:")
        self.stdout.write((settings.APP_URL or local_url()) + reverse("erased", args=[erasure.id]))
