"""Consents, and who reads under them."""

import re
from typing import Any, NamedTuple

import orjson
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.consent.models import Consent, Reader, Receipt, Seat
from apps.consent.protocol.fields import MOST, NAME, purpose_key
from apps.core.errors import NotFound
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Party
from apps.tokens.models import Token


class Candidate(NamedTuple):
    """A login or token through which a stakeholder could read."""

    id: str
    kind: str
    name: str


def live() -> QuerySet[Consent]:
    """`grounds.joins` says the same in SQL."""
    return Consent.objects.filter(
        withdrawn_at=None,
        expires_at__gt=timezone.now(),
        kind=F("party__kind"),
        party__removed_at=None,
        person__removed_at=None,
    )


def given_by(person_id: str) -> QuerySet[Consent]:
    return Consent.objects.filter(person_id=person_id).select_related("party")


def live_of(person_id: str) -> QuerySet[Consent]:
    return live().filter(person_id=person_id).select_related("party").order_by("created_at")


def access_consent(actor: Actor, consent_id: str) -> Consent:
    consent = given_by(actor.person_id).filter(pk=consent_id).first()
    if consent is None:
        raise NotFound("consent")
    return consent


def readable(party_id: str, reader_id: str) -> QuerySet[Consent]:
    """An agent's tokens are minted by its person, so each is accepted."""
    accepted = Reader.objects.filter(Q(token=reader_id) | Q(seat=reader_id)).values("consent")
    return live().filter(Q(kind=AGENT) | Q(pk__in=accepted), party_id=party_id)


def candidates(party: Party) -> list[Candidate]:
    if party.kind == AGENT:
        return []
    seats = Seat.objects.filter(party=party, member__removed_at=None).order_by("created_at")
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    tokens = Token.objects.filter(unexpired, party=party, revoked_at=None).order_by("created_at")
    logins = seats.values_list("pk", "member__user__email")
    return [
        *(Candidate(pk, "login", email.partition("@")[0]) for pk, email in logins),
        *(Candidate(pk, "token", name) for pk, name in tokens.values_list("pk", "name")),
    ]


def reader_ids(consent: Consent) -> list[str]:
    return sorted(map(str, consent.readers.all()))


def waiting_readers(consent: Consent) -> list[Candidate]:
    accepted = reader_ids(consent)
    return [it for it in candidates(consent.party) if it.id not in accepted]


def latest_receipt(consent: Consent) -> Receipt:
    return consent.receipts.latest("created_at", "pk")


def document_of(receipt: Receipt) -> dict[str, Any]:
    return orjson.loads(receipt.text)  # type: ignore[no-any-return]


def manifest_fields(party: Party) -> tuple[list[str], list[str]]:
    """Required and optional. A manifest is free JSON, so whatever is no name is passed over."""

    def names(key: str) -> list[str]:
        given = party.manifest.get(key)
        items = given[:MOST] if isinstance(given, list) else []
        return [it for it in items if isinstance(it, str) and re.fullmatch(NAME, it)]

    return names("required_fields"), names("optional_fields")


def names_of(party: Party) -> list[str]:
    return [party.name, str(party.manifest.get("platform_id") or party.id)]


def require_readable(party_id: str, reader_id: str, person_id: str, purpose: str = "") -> Consent:
    """The consent for that purpose, or the newest."""
    found = readable(party_id, reader_id).filter(person_id=person_id)
    if purpose:
        found = found.filter(purpose_key=purpose_key(purpose))
    consent = found.select_related("party").order_by("-created_at").first()
    if consent is None:
        raise not_connected()
    return consent


def not_connected() -> NotFound:
    """The same whether the person is unknown, has withdrawn, or consented to another purpose."""
    return NotFound(
        "person",
        "Use an id and a purpose that GET /people lists. A token made after the consent sees "
        "nothing until the person accepts it, under Sharing or by POST /consents/{id}/readers.",
    )


def reader_names(party: Party) -> dict[str, str]:
    """By the token's id, or by the member's for a login. Past tokens too."""
    logins = Seat.objects.filter(party=party).values_list("member_id", "member__user__email")
    tokens = Token.objects.filter(party=party).values_list("pk", "name")
    return {pk: email.partition("@")[0] for pk, email in logins} | dict(tokens)
