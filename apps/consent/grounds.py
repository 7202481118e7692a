"""All that a disclosure rests on, in one statement or as part of a token lookup."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.utils import timezone

from apps.consent import selectors
from apps.consent.protocol.fields import purpose_key
from apps.constitutions import policy
from apps.context.models import Profile
from apps.core.sql import Database
from apps.tenants.models import Party
from apps.tenants.scope import scoped_organisation

COLUMNS = """, consent.id, consent.party_id, consent.kind, consent.purpose, consent.expires_at,
    CAST(consent.fields AS TEXT), CAST(consent.asked AS TEXT), CAST(consent.known_as AS TEXT),
    recipient.name, profile.sealed, profile.sealed_private"""


class Terms(NamedTuple):
    """`COLUMNS`. The lists are JSON text."""

    id: str
    party_id: str
    kind: str
    purpose: str
    expires_at: datetime
    fields: str
    asked: str
    known_as: str
    party_name: str
    sealed: bytes | None
    sealed_private: bytes | None


WIDTH = len(Terms._fields)


class Grounds(NamedTuple):
    terms: Terms
    subject: policy.Subject
    vault: Sequence[Any]  # `policy.VAULT`.


def joins(
    person: str = "token.member_id",
    party: str = "token.party_id",
    reader: str = "token.id",
) -> str:
    """Finds the live consent, or the newest if no purpose is named. It takes `parameters`."""
    return f"""
        LEFT JOIN consent_consent consent ON consent.id = (
            SELECT given.id FROM consent_consent given
            WHERE given.person_id = {person} AND given.party_id = {party}
                AND given.withdrawn_at IS NULL AND given.expires_at > %s
                AND CAST(%s AS TEXT) IN ('', given.purpose_key)
                AND (given.kind = 'agent' OR EXISTS (
                    SELECT 1 FROM consent_reader reader WHERE reader.consent_id = given.id
                        AND {reader} IN (reader.token_id, reader.seat_id)))
                AND given.kind = (
                    SELECT kind FROM tenants_party WHERE id = given.party_id AND removed_at IS NULL)
                AND (SELECT removed_at IS NULL FROM tenants_member WHERE id = given.person_id)
            ORDER BY given.created_at DESC LIMIT 1)
        {_DETAILS}"""


def parameters(purpose: str | None, now: datetime) -> tuple[Any, ...]:
    return now, purpose_key(purpose or "")


def of(columns: Sequence[Any], subject: policy.Subject, vault: Sequence[Any]) -> Grounds | None:
    """From a row that has `COLUMNS`. `None` if no consent lets this reader in."""
    return Grounds(Terms._make(columns), subject, vault) if columns[0] else None


_DETAILS = """LEFT JOIN tenants_party recipient ON recipient.id = consent.party_id
        LEFT JOIN context_profile profile ON profile.id = consent.profile_id"""

# For a statement that did not begin with the person's own token. `of_person` reads them.
PERSON_COLUMNS = f", consent.person_id, issuer.revision{policy.VAULT}{COLUMNS}"
PERSON_JOINS = """
        LEFT JOIN context_vault vault ON vault.member_id = consent.person_id
        LEFT JOIN constitutions_issuer issuer ON issuer.organisation_id = consent.organisation_id"""

_FIND = f"""SELECT {PERSON_COLUMNS[2:]}
    FROM (SELECT CAST(%s AS TEXT) person, CAST(%s AS TEXT) party, CAST(%s AS TEXT) reader) wanted
    {joins("wanted.person", "wanted.party", "wanted.reader")}{PERSON_JOINS}
    WHERE consent.organisation_id = %s"""


def of_person(row: Sequence[Any]) -> Grounds | None:
    person_id, revision, *vault = row[:-WIDTH]
    terms = Terms._make(row[-WIDTH:])
    return of(terms, policy.Subject(person_id, revision, (terms.party_id,)), vault)


def find(
    person_id: str, party_id: str, reader_id: str, purpose: str | None, now: datetime
) -> Grounds | None:
    """`reader_id` is a token's or a seat's."""
    wanted = (person_id, party_id, reader_id, *parameters(purpose, now), scoped_organisation())
    rows = Database().fetch(_FIND, wanted)
    return of_person(rows[0]) if rows else None


def of_consents(consent_ids: Sequence[str]) -> list[Grounds]:
    """The caller has made sure that they are live, and that its reader was accepted."""
    places = ", ".join(["%s"] * len(consent_ids)) or "NULL"
    rows = Database().fetch(
        f"""SELECT {PERSON_COLUMNS[2:]} FROM consent_consent consent {_DETAILS}{PERSON_JOINS}
        WHERE consent.id IN ({places}) AND consent.organisation_id = %s""",
        (*consent_ids, scoped_organisation()),
        prepare=False,
    )
    found = {it.terms.id: it for it in map(of_person, rows) if it}
    return [found[it] for it in consent_ids if it in found]


def of_draft(person_id: str, party: Party, profile_id: str | None, names: Sequence[str]) -> Grounds:
    """A consent that is not given yet, so that the person can see what it would send."""
    profile = Profile.objects.filter(vault_id=person_id, pk=profile_id or "").first()
    vault = Database().fetch(policy.READ_VAULT, [person_id, scoped_organisation()])
    lists = (orjson.dumps(it).decode() for it in (names, [], selectors.names_of(party)))
    sealed = bytes(profile.sealed) if profile else None
    terms = Terms._make(
        ["", party.id, party.kind, "", timezone.now(), *lists, party.name, sealed, None]
    )
    subject = policy.Subject(person_id, policy.current_revision(), (party.id,))
    return Grounds(terms, subject, vault[0] if vault else (None, None, None))
