from datetime import datetime
from typing import Any

from django.http import HttpResponseBase
from pydantic import BaseModel, Field

from apps.core import http, jsontext
from apps.core.api import Answer, Operation
from apps.core.payloads import Deleted, row
from apps.recording.access import access_session
from apps.recording.services import branches
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.scopes import MANAGE, READ


class BranchMessage(BaseModel):
    id: str
    role: str
    kind: str
    content: str
    provider: str
    base_model: str
    source_id: str
    metadata: dict[str, Any] | None
    provider_timestamp: datetime | None


class Branch(BaseModel):
    id: str
    follows: str | None = Field(description="The `source_id` of the message before it.")
    messages: list[BranchMessage]


class BranchList(BaseModel):
    branches: list[Branch]


class Branches(TokenEndpoint):
    @Operation(name="list_branches", answer=BranchList, scope=READ)
    def get(self, session_id: str) -> HttpResponseBase:
        """Retried answers and edited prompts that an import found beside the active branch."""
        session = access_session(self.actor, session_id)
        found = (
            [
                {"id": it.id, "follows": it.follows or None, "messages": _messages(it)}
                for it in batch
            ]
            for batch in branches.in_batches(session.id)
        )
        return http.stream(http.json_chunks({"branches": found}))


def _messages(branch: branches.Stored) -> list[Answer]:
    return [
        {**row(BranchMessage, message), "metadata": jsontext.from_database(message.metadata)}
        for message in branch.messages
    ]


class OneBranch(TokenEndpoint):
    @Operation(name="delete_branch", answer=Deleted, scope=MANAGE)
    def delete(self, session_id: str, branch_id: str) -> Answer:
        """For good: no later import brings it back."""
        branches.delete(self.actor, session_id, branch_id)
        return {"success": True, "id": branch_id, "deleted": True}
