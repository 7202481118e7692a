"""Custom instructions and memories. They enter a profile only when the person says yes."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from apps.constitutions.policy import Subject
from apps.context.payloads.profiles import MAX_NOTE, ProfileDocument
from apps.context.selectors import context_of
from apps.context.services import profiles
from apps.core.errors import Refusal
from apps.core.payloads import validate
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.recording.access import UNREAD, OpenSession
from apps.recording.formats.exports.chat import Note
from apps.recording.models import Mode
from apps.recording.services import titles
from apps.recording.services.cleaning import Cleaner
from apps.tenants.actors import Actor
from apps.transfers.importing.work import Work
from apps.transfers.models import Import

KIND = "imported_note"
WAITS_FOR = timedelta(days=30)
MAX_NAME = 60


def collect(work: Work, found: Iterable[Note], time: datetime | None) -> None:
    """An export repeats them in each chat, as they were at its time."""
    kept, moment = work.shared.setdefault("notes", {}), time.timestamp() if time else 0
    for name, text, adds_up in found:
        newest, held = kept.get(name, (-1, ""))
        text = text.strip()
        if adds_up and len(held) <= MAX_NOTE and text not in held:
            kept[name] = (moment, f"{held}\n{text}".strip())
        elif not adds_up and moment > newest:
            kept[name] = (moment, text)


def offer(work: Work) -> None:
    job = work.job
    earlier = Import.objects.filter(owner_id=job.owner_id).values_list("offered", flat=True)
    offered = {key for keys in earlier for key in keys}
    nowhere = OpenSession("", None, "", Mode.WILD, False, 0, 0, Subject(job.owner_id, UNREAD))
    for name, (_, found) in work.shared.get("notes", {}).items():
        try:
            text = Cleaner(nowhere).text(found)
        except Refusal:
            work.warn(f"“{name}” was not offered as a note: a constitution blocks its text.")
            continue
        key = inbox.key_of(job.organisation_id, [job.owner_id, name, text])
        if text and key not in offered:
            if len(text) > MAX_NOTE:
                work.warn(f"Only the first {MAX_NOTE:,} characters of “{name}” fit in a note.")
            question = _question(job.owner_id, name, text[:MAX_NOTE])
            inbox.ask(job.owner_id, question, kind=KIND, asker_id=job.id, waits_for=WAITS_FOR)
            job.offered.append(key)
    job.save(update_fields=["offered", "warnings"])


def _question(person_id: str, name: str, text: str) -> inbox.Question:
    choices: dict[str, str] = {}
    for profile in context_of(person_id).settings.profiles:
        choices[titles.unused(profile.name, choices, 2 * MAX_NAME)] = profile.id
    seen_by = "You, and any party to which you give consent for that profile’s notes."
    return inbox.Question(
        title=f"Keep “{name}” as a note in your profile?",
        details=[("Found in your import", text), ("Who would see it", seen_by)],
        fields={"profile": {"title": "Profile", "enum": list(choices)}} if len(choices) > 1 else {},
        yes="Add to my profile",
        no="No, thanks",
        facts={"name": name, "text": text, "profiles": choices},
    )


@inbox.on_accept(KIND)
def add_to_profile(actor: Actor, item: Item, values: dict[str, str]) -> None:
    facts, person = inbox.question_of(item).facts, context_of(actor.person_id)
    chosen = facts["profiles"].get(values.get("profile"))
    profile_id = chosen or (person.active_profile.id if person.active_profile else None)
    notes = person.document(person.profile_row(profile_id))["notes"] if profile_id else {}
    if facts["text"] not in notes.values():
        notes = {**notes, titles.unused(facts["name"], notes, MAX_NAME): facts["text"]}
    document = validate(ProfileDocument, {"notes": notes})
    if profile_id:
        profiles.update(actor, profile_id, document)
    else:
        profiles.create(actor, document)
