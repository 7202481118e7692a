"""What the brief says of the person. All of it comes from `disclose`."""

from datetime import datetime
from typing import Any, NamedTuple

from apps.agents.brief.prompt import Entry, Rank, Section
from apps.consent.disclosure import disclose
from apps.consent.grounds import Grounds
from apps.constitutions.protocol import csm1, multiline
from apps.portal import activity
from apps.tenants.actors import Actor

LONGEST_FACT = 500  # Characters. A longer field, such as a note, is background.
LABELS = {
    "public": "profile",
    "constraints": "constraint",
    "preferences": "preference",
    "aggregates": "totals",
}


class Told(NamedTuple):
    context: dict[str, Any]

    def section(self) -> Section:
        entries = [
            Entry(_rank(value), label, {name: value})
            for part, label in LABELS.items()
            for name, value in self.context.get(part, {}).items()
            if value or part != "constraints"
        ]
        if meta := self.context.get("preference_meta"):
            entries.append(Entry(Rank.FACT, "how sure the preferences are", meta))
        if self.context:
            entries.insert(0, Entry(Rank.FACT, "for this purpose only", self.context["purpose"]))
        return Section("context", "What the person has shared with you", entries)

    def token(self, constitution: str, code: csm1.Code) -> str:
        public, flags = self.context.get("public", {}), self.context.get("constraints", {})
        lines = multiline.Lines(
            "person",  # A profile's id would show which one the situation has made active.
            constitution,
            code.persona,
            code.adherence,
            [public.get(name) or "" for name in ("goal", "experience", "learning_style")],
            flags=[name for name, is_raised in flags.items() if is_raised],
        )
        return multiline.encode(lines)


def _rank(value: Any) -> Rank:
    return Rank.FACT if len(str(value)) <= LONGEST_FACT else Rank.BACKGROUND


def told(actor: Actor, consent: Grounds | None, now: datetime) -> Told:
    disclosure = disclose(actor, consent, now, activity=activity.of_people)
    return Told(disclosure.answer() if disclosure else {})
