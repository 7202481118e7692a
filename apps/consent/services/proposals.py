"""A party proposes a change to a profile. Nothing changes until the person accepts it."""

from datetime import date, timedelta
from typing import Any

from django.db import transaction

from apps.audit import services as audit
from apps.consent.models import Consent
from apps.consent.protocol import fields
from apps.context.payloads.profiles import ProfileDocument
from apps.context.selectors import context_of
from apps.context.services import profiles
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT

KIND = "profile_change"
WAITS_FOR = timedelta(days=14)
MAX_CHANGES = 20


def propose_changes(
    actor: Actor, consent: Consent, changes: dict[str, dict[str, Any]], source: str
) -> Item:
    """Whether it fits the profile is judged on acceptance: a refusal now would tell of it."""
    if consent.kind != AGENT:
        raise Forbidden("Only an agent proposes profile changes.", "Propose a progress entry.")
    named = [(section, name) for section, values in changes.items() for name in values]
    if not 0 < len(named) <= MAX_CHANGES:
        raise Invalid(f"Propose 1 to {MAX_CHANGES} changes.", path=["changes"])
    for section, name in named:
        if fields.is_private(name):
            raise Invalid(f"{name} is private.", "Propose a flag.", path=["changes", section, name])
    details = [
        (fields.label(f"notes.{name}" if section == "notes" else name), fields.as_text(value))
        for section, values in changes.items()
        for name, value in values.items()
    ]
    details.append(("Its source, as the agent gives it", source))
    return _propose(actor, consent, "a change to your profile", details, changes)


def propose_progress(actor: Actor, consent: Consent, day: date, text: str) -> Item:
    entry = {"date": day.isoformat(), "text": text}
    details = [("Date", entry["date"]), ("Entry", text)]
    return _propose(actor, consent, "a progress entry", details, {fields.PROGRESS: [entry]})


@transaction.atomic
def _propose(
    actor: Actor,
    consent: Consent,
    what: str,
    details: list[tuple[str, str]],
    changes: dict[str, Any],
) -> Item:
    if consent.profile_id is None:
        raise Conflict("The consent names no profile.", "Ask the person to connect one.")
    summaries = context_of(consent.person_id).settings.profiles
    details += [("Profile", it.name) for it in summaries if it.id == consent.profile_id]
    facts = {"profile_id": consent.profile_id, "changes": changes}
    question = inbox.Question(
        f"{consent.party.name} proposes {what}", details, yes="Accept", no="Decline", facts=facts
    )
    item, _ = inbox.ask(
        consent.person_id,
        question,
        kind=KIND,
        asker_id=consent.party_id,
        about=facts,
        waits_for=WAITS_FOR,
    )
    audit.record(actor, "context.proposed", item.id, person_id=consent.person_id)
    return item


@inbox.on_accept(KIND)
def _apply(actor: Actor, item: Item, _: dict[str, str]) -> None:
    facts = inbox.question_of(item).facts
    document = profiles.locked_document(actor, facts["profile_id"])
    sections = {}
    for name, new in facts["changes"].items():
        if name == "constraints":  # The stored flags hold what private context raised as well.
            sections["constraint_overrides"] = document["constraint_overrides"] | new
        else:
            sections[name] = document[name] + new if isinstance(new, list) else document[name] | new
    profiles.update(actor, facts["profile_id"], ProfileDocument.read(sections))
