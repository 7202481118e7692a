from django.db import transaction

from apps.consent.models import Consent
from apps.context.payloads.profiles import ProfileDocument
from apps.context.services import profiles
from apps.tenants.actors import Actor


@transaction.atomic
def set_hidden(actor: Actor, consent: Consent, name: str, *, hidden: bool) -> None:
    """Hides one field of the consented profile from the party, or shows it again."""
    settings = profiles.locked_document(actor, str(consent.profile_id))["sharing_settings"]
    theirs = settings.setdefault(consent.party_id, {})
    theirs["hide"] = [it for it in theirs.get("hide", ()) if it != name] + [name] * hidden
    body = ProfileDocument.read({"sharing_settings": settings})
    profiles.update(actor, str(consent.profile_id), body)
