"""A consented profile, put through its sieve. Parties get it only by way of `disclose`."""

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from apps.consent.grounds import Grounds, Terms
from apps.consent.protocol import fields, sieve
from apps.consent.protocol.sieve import Sieve, Verdict
from apps.constitutions import policy
from apps.constitutions.protocol.documents import Sharing
from apps.constitutions.protocol.selection import Active
from apps.context.models import Vault
from apps.context.protocol import profiles
from apps.context.sealing import Key
from apps.tenants.models import AGENT

LARGEST_KEPT_PROFILE = 8 * 1024


class Sifted(NamedTuple):
    """A profile after the sieve. It is kept between requests: copy what you change."""

    sieve: Sieve
    verdicts: dict[str, Verdict]
    passed: dict[str, dict[str, Any]]  # By part of the answer.
    counted: dict[str, list[Any]]
    meta: dict[str, Any] | None


def sift(
    grounds: Grounds, now: datetime, *, hearsay: bool = True, only: tuple[str, ...] | None = None
) -> Sifted:
    terms, wrapped_key = grounds.terms._replace(sealed_private=None), grounds.vault[0]
    is_small = len(terms.sealed or b"") <= LARGEST_KEPT_PROFILE
    named = (_kept_constitution if is_small else _constitution)(wrapped_key, terms.sealed)
    policies = _policies(grounds, named, now, hearsay)
    return (_kept_sifting if is_small else _sifting)(terms, wrapped_key, policies, only)


def opened(wrapped_key: bytes, sealed: bytes | None) -> dict[str, Any]:
    return Key(Vault(wrapped_key=wrapped_key)).open(dict, sealed) if sealed else {}


def _constitution(wrapped_key: bytes, sealed: bytes | None) -> dict[str, Any]:
    return opened(wrapped_key, sealed).get("constitution", {})  # type: ignore[no-any-return]


class Policies(tuple[Sharing, ...]):
    """Equal when they are the very same, which the compiled constitutions keep them."""

    def __hash__(self) -> int:
        return hash(tuple(map(id, self)))


def _policies(grounds: Grounds, named: dict[str, Any], now: datetime, hearsay: bool) -> Policies:
    """Of the constitutions that hold for the consented profile, and for an agent the active one.

    A stakeholder's answer does not follow the active profile, which would tell where one is.
    """
    subject, kind = grounds.subject, grounds.terms.kind
    held = policy.policy_of(subject)
    if kind not in held.library.kinds_with_sharing_policy:
        return Policies()
    setting = policy.setting_from(subject.person_id, grounds.vault, now)
    settings = {setting._replace(profile=policy.profile_choice(named)[0])}
    if kind == AGENT:
        settings.add(setting)
    situations = {setting.firm, setting.with_hearsay if hearsay else setting.firm}
    documents = [
        document
        for it in settings
        for pairs in situations
        for document in _documents(held, held.select(subject, it, pairs, now))
    ]
    return Policies(it.sharing_policy[kind] for it in documents if kind in it.sharing_policy)


def _documents(held: policy.Policy, active: Active) -> list[Any]:
    """A constitution that was revoked, and is still bound, goes on narrowing."""
    lapsed = (held.library.editions.get(name.partition("@")[0], ()) for name in active.lapsed)
    return [*active.composed.documents, *(it.document for found in lapsed for it in found)]


def _sifting(
    terms: Terms, wrapped_key: bytes, policies: Policies, only: tuple[str, ...] | None
) -> Sifted:
    document = opened(wrapped_key, terms.sealed)
    values, section_of = {}, {}
    if document:
        values = document["public_profile"] | profiles.consent_fields(document)
        values |= document["constraints"]
        section_of = {name: it for it in profiles.CONSENT_SECTIONS[1:] for name in document[it]}
    # A free field must not pass under the consent for something else of that name.
    values = {
        name: it for name, it in values.items() if name not in (*fields.LIVE, fields.ACTIVITY)
    }
    known_as = (terms.party_id, terms.kind, terms.party_name, *orjson.loads(terms.known_as))
    hidden = sieve.hidden_from(document.get("sharing_settings", {}), known_as)
    granted = orjson.loads(terms.fields)
    rules = Sieve(frozenset(granted), terms.kind == AGENT, hidden, policies, section_of)
    names = fields.distinct(values, granted, orjson.loads(terms.asked))
    if only is not None:
        names = [it for it in names if it in only]
    found = Sifted(
        rules,
        {name: rules.verdict(name) for name in names},
        {"public": {}, "preferences": {}, "constraints": {}},
        {},
        None if rules.bars(fields.META) else document.get(fields.META),
    )
    for name, value in values.items():
        if found.verdicts.get(name) == "shared":
            found.passed[sieve.part_of(name, section_of)][name] = value
        elif found.verdicts.get(name) == "counted" and isinstance(value, list):
            found.counted[name] = value
    return found


# Kept under the encrypted columns, which differ after every change.
_kept_constitution = lru_cache(maxsize=512)(_constitution)
_kept_sifting = lru_cache(maxsize=512)(_sifting)
