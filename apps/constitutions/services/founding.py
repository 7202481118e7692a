"""What a new organisation begins with, so that its first decision works."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from apps.accounts.members import on_founding
from apps.constitutions.models import Constitution, Issuer, SigningKey
from apps.constitutions.protocol import csm1, documents
from apps.constitutions.services import publishing, signing
from apps.tenants.actors import Actor
from apps.tenants.models import Organisation

STARTERS = [name for name in csm1.PERSONAS if name != "custom"]


@cache
def starter(name: str) -> tuple[str, documents.Document]:
    text = (Path(__file__).parents[1] / "starters" / f"{name}.yaml").read_text()
    return text, documents.read(text)


@on_founding
def begin(organisation: Organisation) -> None:
    ours = {"organisation": organisation}
    host = urlsplit(settings.APP_URL).hostname or "localhost"
    # The end of the id keeps apart two instances that both call themselves localhost.
    name = re.sub("[^a-z0-9.]+", "-", f"{organisation.slug}-{organisation.id[-8:]}.{host}".lower())
    issuer = Issuer.objects.create(name=name.strip("-"), **ours)
    SigningKey.objects.bulk_create(SigningKey(role=role, **ours) for role in signing.ROLES)
    for file in ("first", "sentinel_max"):
        text, document = starter(file)
        constitution = Constitution.objects.create(
            name=document.id, binds_organisation=file == "first", **ours
        )
        publishing.release(Actor.system(organisation.id), issuer, constitution, document, text)
