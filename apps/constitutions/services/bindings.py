"""What a person binds below the organisation's constitutions, and the organisation's settings."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.accounts import members
from apps.audit import services as audit
from apps.constitutions import policy
from apps.constitutions.models import AgentBinding, Contact, Issuer, Response
from apps.constitutions.protocol import documents
from apps.constitutions.protocol.selection import Choice
from apps.constitutions.services import publishing, signing
from apps.core.errors import Invalid, NotFound
from apps.tenants.actors import Actor
from apps.tenants.models import Party, Role

RESPONSES = ("on_minor", "on_major", "on_emergency")


def checked_reference(actor: Actor, text: str) -> tuple[str, list[str]]:
    """Gives it in canonical form, with warnings, if it is published and fits the organisation's."""
    reference, now = documents.reference(text), timezone.now()
    library = policy.load_library(actor.person_id)
    if library.find(reference, now) is None:
        raise Invalid(f"No published version is {reference}.", path=["constitution"])
    composed = library.select(Choice((reference,)), frozenset(), now).composed
    return reference, publishing.refuse_fatal(composed.conflicts)


@transaction.atomic
def bind_agent(actor: Actor, party_id: str, text: str | None) -> tuple[str | None, list[str]]:
    party = Party.objects.filter(pk=party_id, person_id=actor.person_id, removed_at=None).first()
    if party is None:
        raise NotFound("agent")
    signing.lock()
    reference, warnings = checked_reference(actor, text) if text else (None, [])
    AgentBinding.objects.filter(party=party).delete()
    if reference:
        AgentBinding.objects.create(
            organisation_id=actor.organisation_id, party=party, reference=reference
        )
    signing.revise()
    audit.record(actor, "party.updated", party.id, details={"fields": ["constitution"]})
    return reference, warnings


@transaction.atomic
def name_contact(actor: Actor, email: str) -> None:
    """A blank address names nobody."""
    human = members.with_address(email) if email and email.isprintable() else None
    if email and (human is None or human.id == actor.person_id or human.role == Role.STAKEHOLDER):
        raise Invalid("No other admin or member of the organisation has that address.")
    signing.lock()
    Contact.objects.filter(person_id=actor.person_id).delete()
    if human:
        Contact.objects.create(
            organisation_id=actor.organisation_id, person_id=actor.person_id, human=human
        )
    audit.record(actor, "context.settings.changed")


@transaction.atomic
def configure(actor: Actor, *, minimum_adherence: int, **responses: Any) -> None:
    actor.require_admin()
    issuer = signing.lock()
    if minimum_adherence not in range(6):
        raise Invalid("Adherence is from 0 to 5.", path=["minimum_adherence"])
    for name, response in responses.items():
        if name not in RESPONSES or response not in Response.values:
            raise Invalid(f"{name} cannot be {response}.", path=[name])
    Issuer.objects.update(minimum_adherence=minimum_adherence, **responses)
    signing.revise()
    audit.record(actor, "issuer.updated", issuer.id)
