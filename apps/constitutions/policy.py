"""What holds for a person right now.

The token lookup carries the organisation's revision, and compiled policies are cached under it. So
a change holds from the next request on, in every process, and costs a request no query.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.constitutions import operator_hooks
from apps.constitutions.models import AgentBinding, Constitution, Issuer, Version
from apps.constitutions.protocol import csm1, documents
from apps.constitutions.protocol.documents import Document
from apps.constitutions.protocol.patterns import Blocked, Screen
from apps.constitutions.protocol.selection import Active, Choice, Edition, Library, Situation
from apps.context.models import Vault
from apps.context.selectors import PersonContext
from apps.core.errors import Invalid
from apps.core.sql import Database
from apps.tenants.scope import scoped_organisation

# For a token lookup. `setting_from` reads the columns of the second pair.
REVISION = ", issuer.revision"
REVISION_JOIN = """
    LEFT JOIN constitutions_issuer issuer ON issuer.organisation_id = token.organisation_id"""
VAULT = ", vault.wrapped_key, vault.sealed_settings, vault.sealed_state"
VAULT_JOIN = " LEFT JOIN context_vault vault ON vault.member_id = token.member_id"
READ_VAULT = (
    f"SELECT {VAULT[2:]} FROM context_vault vault WHERE member_id = %s AND organisation_id = %s"
)


class Subject(NamedTuple):
    """Whose work is governed. Upper apps pass down what they know of it."""

    person_id: str
    revision: str | None
    agent_ids: tuple[str | None, ...] = ()
    topic_reference: str | None = None


class Setting(NamedTuple):
    """All that rules read of a person's context. Personal state is not in it."""

    profile: str | None = None
    profile_code: csm1.Code | None = None
    firm: Situation = frozenset()
    with_hearsay: Situation = frozenset()
    until: datetime | None = None  # When a part of the situation expires.
    profile_id: str | None = None


class Policy(NamedTuple):
    library: Library
    by_agent: dict[str | None, str]
    minimum_adherence: int

    def select(self, subject: Subject, setting: Setting, pairs: Situation, now: datetime) -> Active:
        bound = filter(None, [subject.topic_reference, *map(self.by_agent.get, subject.agent_ids)])
        choice = Choice(tuple(bound), setting.profile, setting.profile_code)
        return self.library.select(choice, pairs, now)


def visible_to(person_id: str | None) -> QuerySet[Constitution]:
    return Constitution.objects.filter(Q(owner=None) | Q(owner_id=person_id))


def current_revision() -> str | None:
    return Issuer.objects.values_list("revision", flat=True).first()


@lru_cache(maxsize=256)
def stored_document(text: str) -> Document:
    return Document.model_validate_json(text)


def load_library(person_id: str | None) -> Library:
    """Where a person's own has the name of the organisation's, the organisation's counts."""
    versions = Version.objects.filter(constitution__in=visible_to(person_id)).order_by("pk")
    rows = list(versions.select_related("constitution").defer("source", "constitution__draft"))
    taken = {it.constitution.name for it in rows if not it.constitution.owner_id}
    editions: dict[str, list[Edition]] = {}
    for it in rows:
        if not (it.constitution.owner_id and it.constitution.name in taken):
            edition = Edition(
                it.id, stored_document(it.document), bool(it.revoked_at), it.good_until
            )
            editions.setdefault(it.constitution.name, []).append(edition)
    everywhere = (it.constitution.name for it in rows if it.constitution.binds_organisation)
    return Library(editions, list(dict.fromkeys(everywhere)), 32 if person_id else 1024)


@lru_cache(maxsize=128)
def _particular(revision: str) -> frozenset[str | None]:
    """Those with a constitution or binding of their own. All others share one policy."""
    owners = Constitution.objects.exclude(owner=None).values_list("owner_id", flat=True)
    return frozenset({*owners, *AgentBinding.objects.values_list("party__person_id", flat=True)})


@lru_cache(maxsize=512)
def _policy(person_id: str | None, revision: str) -> Policy:
    bindings = AgentBinding.objects.filter(party__person_id=person_id)
    by_agent: dict[str | None, str] = dict(bindings.values_list("party_id", "reference"))
    return Policy(load_library(person_id), by_agent, Issuer.objects.get().minimum_adherence)


_NO_POLICY = Policy(Library({}, []), {}, 0)


def policy_of(subject: Subject) -> Policy:
    if not subject.revision:
        return _NO_POLICY
    is_particular = subject.person_id in _particular(subject.revision)
    return _policy(subject.person_id if is_particular else None, subject.revision)


def setting_of(person: PersonContext) -> Setting:
    firm, heard = (frozenset(person.for_rules(hearsay=it).pairs) for it in (False, True))
    held = [*person.state.situation, *person.state.reported_situation]
    until = min(filter(None, (it.expires_at for it in held)), default=None)
    profile = person.active_profile
    choice = profile_choice(profile.constitution if profile else {})
    return Setting(*choice, firm, heard, until, profile.id if profile else None)


def setting_from(person_id: str, columns: Sequence[bytes | None], now: datetime) -> Setting:
    """Kept under the encrypted columns, which differ after every change."""
    if not columns[0]:
        return Setting()
    setting = _kept_setting(person_id, *columns)
    has_aged = setting.until is not None and setting.until < now
    return _opened_setting(person_id, *columns) if has_aged else setting


def person_from(person_id: str, columns: Sequence[Any], now: datetime) -> PersonContext:
    vault = Vault(wrapped_key=columns[0], sealed_settings=columns[1], sealed_state=columns[2])
    return PersonContext(person_id, vault if columns[0] else None, now)


def _opened_setting(person_id: str, *columns: Any) -> Setting:
    return setting_of(person_from(person_id, columns, timezone.now()))


_kept_setting = lru_cache(maxsize=512)(_opened_setting)


def profile_choice(named: dict[str, Any]) -> tuple[str | None, csm1.Code | None]:
    """What a profile's `constitution` section asks for."""
    reference = None
    for text in (f"{named.get('id')}@{named.get('version')}", named.get("id")) if named else ():
        if reference := _reference(text):
            break
    if not named.keys() & {"persona", "adherence", "scopes"}:
        return reference, None
    persona = named.get("persona")
    level = named.get("adherence", None if persona else 0)
    return reference, documents.code_of(persona or "custom", level, named.get("scopes", []))


@lru_cache(maxsize=1024)
def _reference(text: str | None) -> str | None:
    """A profile's is free text, and may name no constitution at all."""
    try:
        return documents.reference(text) if text else None
    except Invalid:
        return None


def active_for(
    subject: Subject, setting: Setting, now: datetime, *, hearsay: bool = True
) -> Active:
    """Raises `Aborted` when an operator's hook does."""
    pairs = setting.with_hearsay if hearsay else setting.firm
    active = policy_of(subject).select(subject, setting, pairs, now)
    return operator_hooks.after_selection(active, pairs)


def screen_for(subject: Subject, now: datetime) -> Screen | None:
    """The hard hooks for text on its way into storage, if there are any."""
    policy, setting = policy_of(subject), Setting()
    if not policy.library.has_hard_hooks:
        return None
    if policy.library.hooks_depend_on_person:
        found = Database().fetch(READ_VAULT, [subject.person_id, scoped_organisation()])
        setting = setting_from(subject.person_id, found[0] if found else [None], now)
    active = policy.select(subject, setting, setting.with_hearsay, now)
    if active.lapsed_hooks:
        raise Blocked(
            f"{', '.join(active.lapsed)} was revoked or has expired, so its hooks cannot run. "
            "Publish a new version, or stop using it"
        )
    return Screen(active.hooks) if active.hooks.hooks else None
