"""Giving, changing and withdrawing consent. Each leaves a signed receipt."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.accounts.parties import visible_parties
from apps.audit import services as audit
from apps.consent import selectors
from apps.consent.models import Consent, Reader, Receipt
from apps.consent.protocol import fields, receipts
from apps.constitutions.services import signing
from apps.context.protocol.flags import FLAGS, field_name
from apps.context.protocol.profiles import consent_fields
from apps.context.selectors import context_of
from apps.core.errors import Conflict, Forbidden, Invalid, NotFound
from apps.core.ids import new_id
from apps.core.text import single_line
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT, Member, Organisation, Party

DEFAULT_LIFE = timedelta(days=365)
REMINDED_BEFORE = timedelta(days=7)
MAX_PURPOSE = 200
MAX_LIVE = 200


class Granted(NamedTuple):
    consent: Consent
    receipt: Receipt
    warnings: list[str]


def access_party(actor: Actor, party_id: str) -> Party:
    party = visible_parties(actor).filter(pk=party_id).first()
    if party is None:
        raise NotFound("party")
    return party


def clean_purpose(purpose: str) -> str:
    purpose = single_line(purpose)
    if not 0 < len(purpose) <= MAX_PURPOSE:
        raise Invalid(f"Give the purpose in 1 to {MAX_PURPOSE} characters.", path=["purpose"])
    return purpose


@transaction.atomic
def grant(
    actor: Actor,
    *,
    party_id: str,
    profile_id: str | None,
    names: Sequence[str],
    purpose: str,
    expires_at: datetime | None = None,
    also_asked: Sequence[str] = (),
    reader_ids: Collection[str] | None = None,
) -> Granted:
    """It replaces the terms of a live consent for the same party and purpose.

    Without `reader_ids`, a new consent accepts the party's present readers, and a changed one
    keeps those that it has.
    """
    _lock(actor)
    party, now = access_party(actor, party_id), timezone.now()
    profile_id = _profile_id(actor, profile_id)
    purpose = clean_purpose(purpose)
    live = selectors.live_of(actor.person_id)
    consent = live.filter(party=party, purpose_key=fields.purpose_key(purpose)).first()
    change: receipts.Change = "changed" if consent else "given"
    if consent is None:
        if live.count() >= MAX_LIVE:
            raise Conflict(f"A person has at most {MAX_LIVE} consents.", "Withdraw one first.")
        consent = Consent(
            organisation_id=actor.organisation_id,
            person_id=actor.person_id,
            party=party,
            kind=party.kind,
            known_as=[],
            asked=[],
            expires_at=now + DEFAULT_LIFE,
        )
    if expires_at and expires_at <= now:
        raise Invalid("expires_at is in the past.", "Give a later time.", path=["expires_at"])
    declared = fields.distinct(*selectors.manifest_fields(party))
    consent.asked = fields.distinct(declared, also_asked, consent.asked)[: fields.MOST]
    private = _private_keys(actor, profile_id, names)
    consent.fields, warnings = _grantable(
        names, party, consent.asked if declared else None, private
    )
    consent.known_as = fields.distinct(consent.known_as, selectors.names_of(party))
    consent.profile_id, consent.purpose = profile_id, purpose
    consent.purpose_key = fields.purpose_key(purpose)
    if change == "given" or expires_at not in (None, consent.expires_at):
        consent.expires_at = end = expires_at or consent.expires_at
        consent.remind_at = end - min(REMINDED_BEFORE, (end - now) / 4)
    consent.save()
    if change == "given" or reader_ids is not None:
        consent.readers.all().delete()
        _accept(consent, reader_ids)
    return Granted(consent, _receipt(actor, consent, change), warnings)


@transaction.atomic
def accept_readers(actor: Actor, consent_id: str, reader_ids: Collection[str] | None) -> Granted:
    """Of the party's logins and tokens that came later: those named, or all."""
    _lock(actor)
    consent = selectors.access_consent(actor, consent_id)
    if consent.status != "active":
        raise Conflict(f"The consent is {consent.status}.", "Give it again.")
    _accept(consent, reader_ids)
    return Granted(consent, _receipt(actor, consent, "changed"), [])


@transaction.atomic
def withdraw(actor: Actor, consent_id: str) -> Granted:
    _lock(actor)
    consent = selectors.access_consent(actor, consent_id)
    if consent.withdrawn_at:
        return Granted(consent, selectors.latest_receipt(consent), [])
    consent.withdrawn_at, consent.remind_at = timezone.now(), None
    consent.save(update_fields=["withdrawn_at", "remind_at"])
    return Granted(consent, _receipt(actor, consent, "withdrawn"), [])


def _lock(actor: Actor) -> None:
    """A person's consents change in turn, so that two for one purpose cannot both be made."""
    if actor.label != "human" or actor.party_id:
        raise Forbidden("Only the person gives or withdraws consent.")
    Member.objects.select_for_update(no_key=True).get(pk=actor.person_id)


def _profile_id(actor: Actor, profile_id: str | None) -> str | None:
    known = [it.id for it in context_of(actor.person_id).settings.profiles]
    if profile_id is None and len(known) > 1:
        raise Invalid("You have several profiles. Say which one.", path=["profile_id"])
    if profile_id not in (None, *known):
        raise NotFound("profile")
    return profile_id or next(iter(known), None)


def _private_keys(actor: Actor, profile_id: str | None, names: Sequence[str]) -> set[str]:
    """Those of `names` that mean only a private entry. A consent's names are kept in the clear.

    None is a field of this profile, so leaving them out changes nothing that the party gets.
    """
    free = {it for it in names if it not in fields.FIXED}
    person, keys = context_of(actor.person_id), set[str]()
    for summary in person.settings.profiles if free else ():
        document = person.whole_document(person.profile_row(summary.id))
        keys.update(map(field_name, document["private_context"]))
        if summary.id == profile_id:
            free -= consent_fields(document).keys()
    return {it for it in free if field_name(it) in keys}


def _grantable(
    names: Sequence[str], party: Party, asked: Collection[str] | None, private: Collection[str]
) -> tuple[list[str], list[str]]:
    kept, warnings = [], []
    for name in fields.distinct(names):
        if fields.is_private(name) or name in private:
            warnings.append(f"{name} is private and is never shared. It was left out.")
        elif party.kind == AGENT and name in fields.STATE:
            warnings.append(f"An agent never gets {name}. It was left out.")
        elif asked is not None and name not in (*asked, *FLAGS, *fields.PUBLIC):
            warnings.append(f"The party does not ask for {name}. It was left out.")
        else:
            kept.append(name)
    if len(kept) > fields.MOST:
        raise Invalid(f"A consent has at most {fields.MOST} fields.", path=["fields"])
    return kept, warnings


def _accept(consent: Consent, reader_ids: Collection[str] | None) -> None:
    Reader.objects.bulk_create(
        Reader(
            organisation_id=consent.organisation_id,
            consent=consent,
            seat_id=it.id if it.kind == "login" else None,
            token_id=it.id if it.kind == "token" else None,
        )
        for it in selectors.waiting_readers(consent)
        if reader_ids is None or it.id in reader_ids
    )


def _receipt(actor: Actor, consent: Consent, change: receipts.Change) -> Receipt:
    record = receipts.Record(
        id=consent.id,
        person_id=consent.person_id,
        profile_id=consent.profile_id,
        purpose=consent.purpose,
        fields=consent.fields,
        reader_ids=selectors.reader_ids(consent),
        expires_at=consent.expires_at,
        party_id=consent.party_id,
        party_name=consent.party.name,
        party_kind=consent.kind,
        organisation_id=consent.organisation_id,
        organisation_name=Organisation.objects.get().name,
        site=settings.APP_URL,
    )
    receipt_id, now = new_id("rcp"), timezone.now()
    document = receipts.receipt(
        record,
        id=receipt_id,
        follows=None if change == "given" else selectors.latest_receipt(consent).id,
        change=change,
        method="personal_token" if actor.token_id else "web_form",
        now=now,
    )
    details = {"party_id": consent.party_id, "receipt_id": receipt_id}
    audit.record(actor, f"consent.{change}", consent.id, details=details)
    return Receipt.objects.create(
        id=receipt_id,
        organisation_id=consent.organisation_id,
        consent=consent,
        change=change,
        text=orjson.dumps(signing.sign_document(document)).decode(),
        created_at=now,
    )
