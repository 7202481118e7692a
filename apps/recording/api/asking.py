"""The base of the routes on which an agent acts under its person's constitution."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from apps.constitutions import policy
from apps.constitutions.services import decisions
from apps.core.errors import Forbidden
from apps.recording.access import TOKEN_WITH_SESSION, agent_session
from apps.tenants.actors import Actor
from apps.tokens.authentication import Credential, authenticate, lookup
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.models import Kind

# One round trip finds the token, its session, the policy's revision and the person's context.
TOKEN_WITH_POLICY = lookup(
    columns=f""", session.id, session.started_by_id, rules.reference
        {policy.REVISION}{policy.VAULT}""",
    joins=f"""
        LEFT JOIN recording_sessiontoken binding ON binding.token_id = token.id
        LEFT JOIN recording_session session ON session.id = binding.session_id
        LEFT JOIN recording_topicbinding rules ON rules.topic_id = session.topic_id
        {policy.REVISION_JOIN}{policy.VAULT_JOIN}""",
)


def disclosed_to(actor: Actor) -> Mapping[str, Any]:
    """A party sees nothing of a person until a consent connects the two."""
    return {}


class AskingEndpoint(TokenEndpoint):
    token_kinds = (Kind.SESSION, Kind.PARTY)
    credential: Credential

    def authenticate(self, secret: str, ids: dict[str, str]) -> Credential:
        self.credential = authenticate(self.database, secret, TOKEN_WITH_POLICY)
        return self.credential

    def authorise(self, credential: Credential, ids: dict[str, str]) -> None:
        if not (self.actor.member_id and (self.actor.party_id or credential.facts[0])):
            raise Forbidden("Only an agent that acts for a person may ask for a decision.")

    def asker(self, session_id: str | None) -> decisions.Asker:
        actor = self.actor
        own_session_id, started_by, reference, revision, *vault = self.credential.facts
        subject = policy.Subject(actor.person_id, revision, (started_by, actor.party_id), reference)
        if session_id not in (None, own_session_id):
            found = authenticate(
                self.database, self.credential.secret, TOKEN_WITH_SESSION, [str(session_id)]
            )
            subject = agent_session(found, str(session_id), to_write=False).subject
        now = timezone.now()
        setting = policy.setting_from(actor.person_id, vault, now)
        return decisions.Asker(
            actor, subject, setting, now, disclosed_to(actor), session_id or own_session_id
        )
