from collections import Counter
from typing import NamedTuple

from apps.context.models import Profile, Vault
from apps.context.payloads.profiles import ProfileDocument
from apps.context.protocol import flags
from apps.context.protocol.profiles import CONSENT_SECTIONS, Summary
from apps.context.protocol.state import refuse_future
from apps.context.selectors import Document, PersonContext, context_of
from apps.context.services.changes import changing
from apps.core import jsontext
from apps.core.errors import Conflict, Invalid, TooLarge
from apps.core.ids import new_id
from apps.core.text import timestamp
from apps.tenants.actors import Actor
from apps.tokens import idempotency

MAX_PROFILES = 20
MAX_PROFILE_BYTES = 256 * 1024


class Saved(NamedTuple):
    person: PersonContext
    row: Profile
    warnings: list[str]


def create(actor: Actor, body: ProfileDocument) -> Saved:
    row = Profile(id=new_id("prf"), organisation_id=actor.organisation_id, vault_id=actor.person_id)
    with changing(actor, "context.profile.created", row.id) as person:
        if len(person.settings.profiles) >= MAX_PROFILES:
            raise Conflict(f"A person has at most {MAX_PROFILES} profiles.", "Delete one first.")
        now = timestamp(person.now)
        blank = {
            **body.blank(),
            "profile_id": row.id,
            "created": now,
            "preference_model": {"overall_confidence": 1.0, "preference_source": "explicit"},
        }
        return _store(person, row, blank, body)


def update(actor: Actor, profile_id: str, body: ProfileDocument) -> Saved:
    """Each section that is given replaces the stored one."""
    with changing(actor, "context.profile.changed", profile_id) as person:
        row = person.profile_row(profile_id)
        return _store(person, row, person.whole_document(row), body)


def locked_document(actor: Actor, profile_id: str) -> Document:
    """For a caller that changes part of a section, and then calls `update` in its transaction."""
    Vault.objects.select_for_update(no_key=True).filter(pk=actor.person_id).first()
    person = context_of(actor.person_id)
    return person.document(person.profile_row(profile_id))


def confirm(actor: Actor, profile_id: str) -> Saved:
    with changing(actor, "context.profile.confirmed", profile_id) as person:
        row = person.profile_row(profile_id)
        document = person.whole_document(row)
        document["preference_model"] |= {
            "preference_source": "explicit",
            "last_confirmed": timestamp(person.now),
        }
        return _store(person, row, document, ProfileDocument())


def delete(actor: Actor, profile_id: str) -> None:
    with changing(actor, "context.profile.deleted", profile_id) as person:
        person.profile_row(profile_id).delete()
        settings = person.settings
        settings.profiles = [it for it in settings.profiles if it.id != profile_id]
        if settings.chosen_profile_id == profile_id:
            settings.chosen_profile_id = None
        idempotency.forget([profile_id])


def _store(person: PersonContext, row: Profile, stored: Document, body: ProfileDocument) -> Saved:
    given = body.sections()
    document = {**stored, **given, "updated": timestamp(person.now)}
    _refuse_shared_names(document)
    if len(jsontext.dumps(document)) > MAX_PROFILE_BYTES:
        raise TooLarge(
            f"The profile is larger than {MAX_PROFILE_BYTES >> 10} KiB. Nothing was stored.",
            "Shorten its notes, or remove old progress entries.",
        )
    if body.preference_model and body.preference_model.last_confirmed:
        path = ("preference_model", "last_confirmed")
        refuse_future(body.preference_model.last_confirmed, person.now, *path)
    confirmed = stored["preference_model"].get("last_confirmed", document["updated"])
    document["preference_model"].setdefault("last_confirmed", confirmed)

    private = document.pop("private_context")
    document["constraint_overrides"] = _overrides(document, private, given)
    document["constraints"] = flags.effective(private, document["constraint_overrides"])
    row.sealed, row.sealed_private = person.key.seal(document), person.key.seal(private)
    row.save()

    raised = frozenset(flag for flag, is_set in document["constraints"].items() if is_set)
    named = document["constitution"]
    summary = Summary(
        row.id, document["name"], document["active_when"], raised, named.get("persona"), named
    )
    summaries = {it.id: it for it in person.settings.profiles} | {row.id: summary}
    person.settings.profiles = list(summaries.values())
    warnings = [
        f"Private context raises {flag}. Set it in `constraint_overrides` to overrule that."
        for flag, declared in given.get("constraints", {}).items()
        if not declared and flag in raised and flag not in document["constraint_overrides"]
    ]
    return Saved(person, row, warnings)


def _overrides(document: Document, private: Document, given: Document) -> dict[str, bool]:
    """A flag that `constraints` declares is raised. Only an override can lower one."""
    overrides = dict(document["constraint_overrides"])
    declared = given.get("constraints", {})
    if "constraint_overrides" in given:
        # A download has both, and its `constraints` hold what private context raised as well.
        derived = flags.effective(private, {})
        return {flag: True for flag in declared if declared[flag] and not derived[flag]} | overrides
    for flag, is_set in declared.items():
        if is_set:
            overrides[flag] = True
        elif overrides.get(flag):
            del overrides[flag]
    return overrides


def _refuse_shared_names(document: Document) -> None:
    """Consent is given by name, so one name must not stand for two things."""
    private = {flags.field_name(key) for key in document["private_context"]}
    counts = Counter(["progress", "notes", *flags.FLAGS])
    for section in ("public_profile", *CONSENT_SECTIONS):
        for name in document[section]:
            counts[name] += 1
            if name in flags.PRIVATE_NAMES or name in private:
                raise Invalid(
                    f"A field of {section} has a private name, so it could never be shared.",
                    "Keep it in private_context alone, or rename one of the two.",
                    path=[section, name],
                )
            if counts[name] > 1:
                raise Invalid(
                    f"A field of {section} has a name that another section uses.",
                    "Rename it, or move it to that section.",
                    path=[section, name],
                )
