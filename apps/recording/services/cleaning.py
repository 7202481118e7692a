"""What happens to text on its way into a session, and the fingerprints that recognise it."""

import hashlib
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from apps.constitutions import policy
from apps.constitutions.protocol.patterns import Screen
from apps.core.jsontext import map_strings
from apps.core.text import clean, single_line
from apps.recording.access import UNREAD, OpenSession
from apps.recording.formats.conversation import Turn
from apps.recording.models import Mode, TopicBinding
from apps.recording.redaction import Redactor, holds_secret
from apps.recording.services import titles
from apps.tenants.actors import Actor
from apps.tenants.models import organisation_key

MAX_NAME = 100  # Of a provider or a model, which a redaction may lengthen.


def hard_hooks(subject: policy.Subject, topic_id: str | None) -> Screen | None:
    if subject.revision == UNREAD:
        bound = TopicBinding.objects.filter(topic_id=topic_id).first() if topic_id else None
        reference = bound.reference if bound else None
        subject = subject._replace(revision=policy.current_revision(), topic_reference=reference)
    return policy.screen_for(subject, timezone.now())


def screened(
    subject: policy.Subject, topic_id: str | None, given: dict[str, Any], **limits: int
) -> dict[str, Any]:
    """For titles and descriptions that a person gives. `limits` has their names and lengths."""
    names = [name for name in limits if given.get(name)]
    screen = hard_hooks(subject, topic_id) if names else None
    if screen is None:
        return given
    if "title" in names:  # Hooks must read it as it will be stored.
        given = given | {"title": single_line(given["title"])}
    return given | {name: titles.cut(screen.text(given[name]), limits[name]) for name in names}


class Cleaner:
    """Makes text storable, runs hard hooks and, in a Wild session, takes out secrets.

    Cleaning twice is harmless.
    """

    def __init__(self, session: OpenSession) -> None:
        self.redactor = Redactor() if session.mode == Mode.WILD else None
        self.screen = hard_hooks(session.subject, session.topic_id)
        self._warnings: list[str] = []

    @property
    def warnings(self) -> list[str]:
        redactors = filter(None, [self.redactor, self.screen])
        return self._warnings + [warning for it in redactors for warning in it.warnings]

    def text(self, text: str) -> str:
        text = self._without_secrets(text)
        return self.screen.text(text) if self.screen else text

    def _without_secrets(self, text: str) -> str:
        text = clean(text, self._warnings)
        return self.redactor.text(text) if self.redactor else text

    def json(self, value: Any) -> Any:
        return map_strings(value, self.text)

    def turns(self, turns: Sequence[Turn]) -> None:
        # Nearly every batch is clean, and one search of it all is much cheaper than one for each.
        everything = "\n|\n".join(
            [
                f"{turn.content}\n|{turn.provider}|{turn.base_model}|{turn.source_id}"
                for turn in turns
            ]
        )
        is_clean = clean(everything, []) is everything
        if not is_clean or (self.redactor and holds_secret(everything)):
            for turn in turns:
                for field in ("content", "provider", "base_model", "source_id"):
                    setattr(turn, field, self._without_secrets(getattr(turn, field)))
        for turn in turns:
            if screen := self.screen:  # Each text alone, since a hook may be anchored.
                turn.content = screen.text(turn.content)
                turn.provider = screen.text(turn.provider)[:MAX_NAME]
                turn.base_model = screen.text(turn.base_model)[:MAX_NAME]
                if screen.text(turn.source_id) != turn.source_id:
                    turn.source_id = ""  # Redacted ids would be equal, and so merge their messages.
            if turn.metadata:
                turn.metadata = self.json(turn.metadata)


class Fingerprints:
    """Keyed for one session, so that a copy of the database cannot confirm a guess at old text."""

    def __init__(self, actor: Actor, session_id: str) -> None:
        key = organisation_key(actor.organisation_id)
        self._keyed = hashlib.blake2b(
            f"{session_id}\n".encode(), key=key, person=b"fingerprint", digest_size=8
        )

    def of(self, role: str, text: str) -> int:
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        digest = self._keyed.copy()
        digest.update(f"{role}\n{text.strip()}".encode())
        return int.from_bytes(digest.digest(), signed=True)

    def of_source(self, turn: Turn) -> int | None:
        return self.of(f"source of {turn.role}", turn.source_id) if turn.source_id else None
