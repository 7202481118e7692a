"""The paste box: a preview of what a text would add, then the same text added."""

import re
from typing import Any

from django.contrib import messages as toasts
from django.http import HttpResponse
from django.shortcuts import render
from pydantic import BaseModel, Field, Json

from apps.accounts.pages import PersonRequest, go_to, person_page
from apps.core.errors import Invalid, Refusal, TooLarge
from apps.core.http import MAX_BODY_BYTES
from apps.core.payloads import validate
from apps.core.text import decode
from apps.recording import formats
from apps.recording.access import OpenSession, access_session
from apps.recording.formats.conversation import MAX_MESSAGES
from apps.recording.services import ingest
from apps.recording.services.sessions import DEFAULT_TITLE
from apps.workspace import pasting
from apps.workspace.views.dashboard import session_context

ROWS = 100
EXCERPT = 300
CHOICES = {
    "user": "You",
    "assistant": "Assistant",
    "system": "System",
    "tool": "Tool",
    "correction": "Correction",
    "nobody": "Leave out",
}


class Corrections(BaseModel):
    speakers: Json[dict[int, pasting.Speaker]] = {}
    split: bool = False
    first_row: int = Field(0, ge=0, le=MAX_MESSAGES)


class Reading:
    """The pasted text as the person has corrected it so far."""

    def __init__(self, request: PersonRequest, session: OpenSession) -> None:
        self.corrections = validate(Corrections, request.POST.dict())
        # It comes as a file, which keeps its line breaks and is not held to the limit of forms.
        upload = request.FILES.get("text")
        if upload is None:
            raise Invalid("Nothing was pasted.", "Paste a conversation into the box.")
        if (upload.size or 0) > MAX_BODY_BYTES:
            raise TooLarge(f"The text is over {MAX_BODY_BYTES >> 20} MiB.", "Paste it in parts.")
        warnings: list[str] = []
        conversation = self.conversation = formats.parse(decode(upload.read(), warnings))
        self.pieces = conversation.turns
        self.can_split = [turn.kind for turn in self.pieces] == ["unlabelled"]
        self.is_split = self.can_split and self.corrections.split
        if self.is_split:
            self.pieces, conversation.warnings = pasting.paragraphs(self.pieces[0].content), []
        self.speakers: list[pasting.Speaker] = [
            self.corrections.speakers.get(n, "above" if self.is_split and n else piece.role)
            for n, piece in enumerate(self.pieces)
        ]
        conversation.turns, self.held_by = pasting.corrected(self.pieces, self.speakers)
        conversation.warnings += warnings
        if not re.fullmatch(rf"{DEFAULT_TITLE}( \d+)?", session.title):
            conversation.title = ""  # The person chose a title; a file's does not replace it.

    def rows(self, plan: ingest.Plan) -> list[dict[str, Any]]:
        first = self.corrections.first_row
        return [
            {
                "index": index,
                "speaker": self.speakers[index],
                "excerpt": self.pieces[index].content[: EXCERPT + 1],
                "state": "out" if turn is None else "new" if turn in plan.new else "stored",
            }
            for index, turn in enumerate(self.held_by[first : first + ROWS], first)
        ]


@person_page("POST")
def preview(request: PersonRequest, session_id: str) -> HttpResponse:
    session = access_session(request.actor, session_id)
    opened, context = OpenSession.of(session), session_context(request, session)
    try:
        read = Reading(request, opened)
        plan = ingest.Paste(request.actor, opened, read.conversation).plan(opened)
    except Refusal as refusal:
        return render(request, "workspace/paste_preview.html", context | {"refusal": refusal})
    first, total = read.corrections.first_row, len(read.pieces)
    context |= {
        "read": read,
        "plan": plan,
        "rows": read.rows(plan),
        "choices": {"above": "Same message", **CHOICES} if read.is_split else CHOICES,
        "pages": [(start, min(start + ROWS, total)) for start in range(0, total, ROWS)],
        "first_row": first,
    }
    return render(request, "workspace/paste_preview.html", context)


@person_page("POST")
def add(request: PersonRequest, session_id: str) -> HttpResponse:
    session = OpenSession.of(access_session(request.actor, session_id))
    conversation = Reading(request, session).conversation
    result = ingest.ingest(request.actor._replace(label="human:import"), session, conversation)
    toasts.success(request, result.plan.summary)
    return go_to(request, f"/dashboard?session={session.id}")
