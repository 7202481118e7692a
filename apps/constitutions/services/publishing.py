"""Drafts and versions. An admin's constitutions are the organisation's; a member's, their own."""

from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.audit import services as audit
from apps.constitutions import policy
from apps.constitutions.models import Constitution, Issuer, Version
from apps.constitutions.protocol import documents, identity, prose, revocation, scan
from apps.constitutions.protocol.composition import Conflict as Clash
from apps.constitutions.protocol.documents import Document
from apps.constitutions.protocol.selection import Choice, Edition, Library
from apps.constitutions.services import signing
from apps.core.errors import Conflict, Forbidden, Invalid, NotFound
from apps.tenants.actors import Actor
from apps.tokens import idempotency

MAX_CONSTITUTIONS = 100
MAX_VERSIONS = 200


class Published(NamedTuple):
    version: Version
    warnings: list[str]


def access_constitution(
    actor: Actor, constitution_id: str, *, to_change: bool = False
) -> Constitution:
    """By our id, or by its own name."""
    named = Q(pk=constitution_id) | Q(name=documents.ALIASES.get(constitution_id, constitution_id))
    found = list(policy.visible_to(actor.member_id).filter(named))
    if not found:
        raise NotFound("constitution")
    constitution = min(found, key=lambda it: bool(it.owner_id) == actor.is_admin)
    if to_change and not constitution.owner_id:
        actor.require_admin()
    return constitution


def access_version(constitution: Constitution, wanted: str | None) -> Version:
    """The newest in range that is not revoked, or the one with exactly that number."""
    versions = {it.number: it for it in constitution.versions.defer("source", "document")}
    usable = (number for number, it in versions.items() if not it.revoked_at)
    in_range = identity.read(f"a.b.c@{wanted or 'latest'}").version
    number = wanted if wanted in versions else identity.resolve(in_range, usable)
    if not number:
        raise NotFound("version", "Publish the draft, or ask for another version.")
    return versions[number]


def read(text: str) -> Document:
    return documents.read(text, bar=settings.SCAN_REFUSES)


@transaction.atomic
def save_draft(actor: Actor, text: str, constitution_id: str | None = None) -> Constitution:
    """A document whose `id` the author has used before replaces that draft."""
    document = read(text)
    signing.lock()
    if constitution_id:
        constitution = access_constitution(actor, constitution_id, to_change=True)
        if constitution.name != document.id:
            message = f"The id must stay {constitution.name}."
            raise Invalid(message, "To use another id, add a new constitution.", path=["id"])
    else:
        constitution = find_or_start(actor, document.id)
    if constitution.imported_from:
        raise Conflict(f"{document.id} is imported, so only its issuer can change it.")
    verb = "created" if constitution._state.adding else "edited"
    constitution.draft = text
    constitution.save()
    audit.record(actor, f"constitution.{verb}", constitution.id)
    return constitution


def find_or_start(actor: Actor, name: str) -> Constitution:
    owner_id = None if actor.is_admin else actor.person_id
    published = Version.objects.filter(constitution__owner=None, constitution__name=name)
    if owner_id and published.exists():
        raise Forbidden(f"{name} is the organisation's.", "Give yours another id.")
    own = Constitution.objects.filter(owner_id=owner_id)
    if found := own.filter(name=name).first():
        return found
    if own.count() >= MAX_CONSTITUTIONS:
        raise Conflict(f"The limit is {MAX_CONSTITUTIONS} constitutions.", "Reuse one of them.")
    return Constitution(organisation_id=actor.organisation_id, owner_id=owner_id, name=name)


def binds_by_default(constitution: Constitution) -> bool:
    """Rules that an admin publishes hold for everyone, unless their name says they are personal."""
    if constitution.versions.exists():
        return constitution.binds_organisation
    domain = constitution.name.partition(".")[0].partition("-")[0]
    return not constitution.owner_id and domain not in ("user", "personal")


def library_with(constitution: Constitution, document: Document, *, binds: bool) -> Library:
    """As it would be if `document` were its only version."""
    library = policy.load_library(constitution.owner_id)
    everywhere = [it for it in library.everywhere if binds or it != document.id]
    if binds and document.id not in everywhere:
        everywhere.append(document.id)
    return Library({**library.editions, document.id: [Edition("", document)]}, everywhere)


def conflicts(constitution: Constitution, document: Document, *, binds: bool) -> list[Clash]:
    """With what binds the whole organisation."""
    library = library_with(constitution, document, binds=binds)
    chosen = Choice((f"{document.id}@canary", *([] if binds else document.requires)))
    return _clashes(library, chosen) + _missing_creeds(library, document)


def _clashes(library: Library, chosen: Choice) -> list[Clash]:
    """Those that a hook would bring on too, or they would first show in an emergency."""
    now = timezone.now()
    usual = library.select(chosen, frozenset(), now).composed
    situations = {
        tuple(hook.then.activate_creeds): {(name, it[0]) for name, it in hook.when.items()}
        for document in usual.documents
        for hook in document.situational_hooks
    }
    others = (library.select(chosen, frozenset(it), now).composed for it in situations.values())
    return list(dict.fromkeys(it for composed in (usual, *others) for it in composed.conflicts))


def _missing_creeds(library: Library, document: Document) -> list[Clash]:
    return [
        Clash("MISSING_DEPENDENCY", f"A hook activates {name}, which is not published.")
        for hook in document.situational_hooks
        for name in hook.then.activate_creeds
        if not library.find(name, timezone.now())
    ]


def refuse_fatal(found: list[Clash]) -> list[str]:
    """Gives the rest, as warnings."""
    if fatal := [it for it in found if it.is_fatal]:
        details = [it._asdict() for it in found]
        step = "Change the rule, its id or the constitution's mode."
        raise Conflict(fatal[0].message, step, code=fatal[0].code, details=details)
    return [it.message for it in found]


@transaction.atomic
def publish(actor: Actor, constitution_id: str, *, binds: bool | None = None) -> Published:
    issuer = signing.lock()
    constitution = access_constitution(actor, constitution_id, to_change=True)
    if not constitution.draft:
        raise Conflict("There is no draft to publish.", "Save a draft with a new version first.")
    document = read(constitution.draft)
    binds = binds_by_default(constitution) if binds is None else binds
    if binds and constitution.owner_id:
        raise Forbidden("Your own constitution cannot bind the organisation.", "Ask an admin.")
    if binds and not constitution.binds_organisation and "-" in document.version:
        raise Conflict(
            f"{document.label} is a pre-release, and the organisation follows only releases.",
            "Publish it with `applies_to: chosen`, or take the label off its version.",
        )
    if found := scan.rejected(prose.content(document), settings.SCAN_REFUSES):
        raise Invalid(f"Read as one text, {found[0].description}.", "Reword it.")
    warnings = refuse_fatal(conflicts(constitution, document, binds=binds))
    if not binds:
        warnings.append("It applies only where a topic, an agent, a profile or a hook names it.")
    source, constitution.draft, constitution.binds_organisation = constitution.draft, "", binds
    constitution.save(update_fields=["draft", "binds_organisation"])
    return Published(release(actor, issuer, constitution, document, source), warnings)


def release(
    actor: Actor, issuer: Issuer, constitution: Constitution, document: Document, source: str
) -> Version:
    version = add_version(constitution, document, source)
    signing.sign(issuer, version)
    audit.record(actor, "version.published", version.id)
    return version


def add_version(constitution: Constitution, document: Document, source: str) -> Version:
    numbers = list(constitution.versions.values_list("number", flat=True))
    if document.version in numbers:
        message = f"{document.label} is published, and a published version never changes."
        raise Conflict(message, "Raise `version` in the draft.")
    if len(numbers) >= MAX_VERSIONS:
        raise Conflict(f"The limit is {MAX_VERSIONS} versions.", "Go on under a new id.")
    signing.revise()
    return Version.objects.create(
        organisation_id=constitution.organisation_id,
        constitution=constitution,
        number=document.version,
        source=source,
        document=document.model_dump_json(exclude_unset=True),
    )


@transaction.atomic
def revoke(actor: Actor, constitution_id: str, number: str | None, reason: str) -> Version:
    signing.lock()
    version = access_version(access_constitution(actor, constitution_id, to_change=True), number)
    if reason not in revocation.REASONS:
        raise Invalid(f"A reason is one of {', '.join(revocation.REASONS)}.", path=["reason"])
    if not version.revoked_at:
        mark_revoked(actor, version, reason)
    return version


def mark_revoked(actor: Actor, version: Version, reason: str) -> None:
    version.revoked_at, version.revocation_reason = timezone.now(), reason
    version.save(update_fields=["revoked_at", "revocation_reason"])
    version.bundles.update(due_at=None)
    signing.revise()
    audit.record(actor, "version.revoked", version.id, details={"reason": reason})


@transaction.atomic
def bind_organisation(actor: Actor, constitution_id: str, *, binds: bool) -> None:
    signing.lock()
    constitution = access_constitution(actor, constitution_id, to_change=True)
    if constitution.owner_id:
        raise Forbidden("Your own constitution cannot bind the organisation.", "Ask an admin.")
    if binds:
        access_version(constitution, None)
    before = _organisations_conflicts()  # They must not bar the way out of themselves.
    constitution.binds_organisation = binds
    constitution.save(update_fields=["binds_organisation"])
    refuse_fatal([it for it in _organisations_conflicts() if it not in before])
    signing.revise()
    audit.record(actor, f"constitution.{'bound' if binds else 'unbound'}", constitution.id)


def _organisations_conflicts() -> list[Clash]:
    library = policy.load_library(None)
    # A creed that the organisation lacks could be supplied by a member, and would rank as its own.
    bound = library.select(Choice(), frozenset(), timezone.now()).composed.documents
    return _clashes(library, Choice()) + [it for of in bound for it in _missing_creeds(library, of)]


@transaction.atomic
def discard_draft(actor: Actor, constitution_id: str) -> None:
    """A constitution that was never published goes with its draft."""
    signing.lock()
    constitution = access_constitution(actor, constitution_id, to_change=True)
    audit.record(actor, "constitution.draft_discarded", constitution.id)
    idempotency.forget([constitution.id])
    if constitution.versions.exists():
        Constitution.objects.filter(pk=constitution.id).update(draft="")
    else:
        constitution.delete()
