"""Profiles and presets. One that the importer has already is left as it is."""

from apps.context.payloads.profiles import ProfileDocument
from apps.context.payloads.state import SettingsChange
from apps.context.selectors import context_of
from apps.context.services import profiles, state
from apps.core.errors import Invalid
from apps.transfers.returning.step import Step


def read_profiles(step: Step) -> None:
    person = context_of(step.actor.person_id)
    held = {person.document(row)["profile_id"] for row in person.profile_rows()}
    for document, _ in step.valid(ProfileDocument):
        with step.alone(document.profile_id):
            if document.profile_id not in held:
                profiles.create(step.actor, document)
                held.add(document.profile_id)
                step.note("profile", 1)
            step.work.counts["others"] += 1


def read_presets(step: Step) -> None:
    held = context_of(step.actor.person_id).settings.presets
    for number, row in step.given.items():
        with step.alone(f"row {number}"):
            if not isinstance(row, dict) or not isinstance(row.get("name"), str):
                raise Invalid("A preset needs a name.")
            if row["name"] not in held:
                change = SettingsChange.read({"presets": {row["name"]: row.get("wire")}})
                state.configure(step.actor, change)
                step.note("preset", 1)
