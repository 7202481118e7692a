"""The base of the routes on which an agent acts under its person's constitution."""

from datetime import datetime

from django.utils import timezone

from apps.consent import grounds
from apps.consent.disclosure import facts_for_rules
from apps.constitutions import policy, restraints
from apps.constitutions.services import decisions
from apps.core.errors import Forbidden
from apps.recording.access import TOKEN_WITH_SESSION, agent_session
from apps.tokens.authentication import Credential, authenticate, lookup
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.models import Kind

# One round trip finds the token, its session, restraint, revision, context and consent.
TOKEN_WITH_POLICY = lookup(
    columns=f""", session.id, session.started_by_id, rules.reference{restraints.COLUMNS}
        {policy.REVISION}{policy.VAULT}{grounds.COLUMNS}""",
    joins=f"""
        LEFT JOIN recording_sessiontoken binding ON binding.token_id = token.id
        LEFT JOIN recording_session session ON session.id = binding.session_id
        LEFT JOIN recording_topicbinding rules ON rules.topic_id = session.topic_id
        {restraints.JOIN}{policy.REVISION_JOIN}{policy.VAULT_JOIN}{grounds.joins()}""",
)


class AskingEndpoint(TokenEndpoint):
    token_kinds = (Kind.SESSION, Kind.PARTY)
    credential: Credential
    now: datetime

    def authenticate(self, secret: str, ids: dict[str, str]) -> Credential:
        self.now = timezone.now()
        newest = grounds.parameters(None, self.now)
        self.credential = authenticate(self.database, secret, TOKEN_WITH_POLICY, newest)
        return self.credential

    def authorise(self, credential: Credential, ids: dict[str, str]) -> None:
        if not (self.actor.member_id and (self.actor.party_id or credential.facts[0])):
            raise Forbidden("Only an agent that acts for a person may ask for a decision.")

    def asker(self, session_id: str | None) -> decisions.Asker:
        actor, now, facts = self.actor, self.now, self.credential.facts
        own_session_id, started_by, reference, suspension, constraints = facts[:5]
        revision, *vault = facts[5 : -grounds.WIDTH]
        subject = policy.Subject(actor.person_id, revision, (started_by, actor.party_id), reference)
        if session_id not in (None, own_session_id):
            found = authenticate(
                self.database, self.credential.secret, TOKEN_WITH_SESSION, [str(session_id)]
            )
            subject = agent_session(found, str(session_id), to_write=False).subject
        setting = policy.setting_from(actor.person_id, vault, now)
        disclosed = facts_for_rules(actor, grounds.of(facts[-grounds.WIDTH :], subject, vault), now)
        session_id, consent_id = session_id or own_session_id, facts[-grounds.WIDTH]
        restraint = restraints.of(suspension, constraints)
        return decisions.Asker(
            actor, subject, setting, now, disclosed, session_id, consent_id, restraint
        )
