"""What happens to text on its way into a session, and the fingerprints that recognise it."""

import hashlib
from collections.abc import Sequence
from typing import Any

from apps.core.text import clean
from apps.recording.access import OpenSession
from apps.recording.formats.conversation import Turn
from apps.recording.models import Mode
from apps.recording.redaction import Redactor, holds_secret
from apps.tenants.actors import Actor
from apps.tenants.models import organisation_key


class Cleaner:
    """Makes text storable and, in a Wild session, free of secrets. Cleaning twice is harmless."""

    def __init__(self, session: OpenSession) -> None:
        self.redactor = Redactor() if session.mode == Mode.WILD else None
        self._warnings: list[str] = []

    @property
    def warnings(self) -> list[str]:
        return self._warnings + (self.redactor.warnings if self.redactor else [])

    def text(self, text: str) -> str:
        text = clean(text, self._warnings)
        return self.redactor.text(text) if self.redactor else text

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        return value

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
                    setattr(turn, field, self.text(getattr(turn, field)))
        for turn in turns:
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
