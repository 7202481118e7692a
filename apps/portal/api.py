"""A party's side: the people who have connected to it."""

from datetime import datetime

from django.utils import timezone

from apps.consent import grounds
from apps.consent.disclosure import disclose
from apps.core.api import Answer, Operation
from apps.core.paging import PageQuery
from apps.core.payloads import row
from apps.portal import activity, payloads, people
from apps.tokens.authentication import Credential, authenticate, lookup
from apps.tokens.endpoint import TokenEndpoint
from apps.tokens.models import Kind
from apps.tokens.scopes import CONTEXT

TOKEN_WITH_GROUNDS = lookup(grounds.PERSON_COLUMNS, grounds.joins("%s") + grounds.PERSON_JOINS)


class PartyEndpoint(TokenEndpoint):
    token_kinds = (Kind.PARTY,)

    @property
    def reader(self) -> people.Reader:
        return people.Reader.of_token(self.actor)


class People(PartyEndpoint):
    @Operation(name="list_people", query=PageQuery, answer=payloads.PeoplePage, scope=CONTEXT)
    def get(self, query: PageQuery) -> Answer:
        """Those whose consent is live, and who have accepted this token."""
        found, next_cursor = people.connected(self.reader, query)
        rows = [
            {**it._asdict(), "consents": [row(payloads.Terms, terms) for terms in it.consents]}
            for it in found
        ]
        return {"people": rows, "next_cursor": next_cursor}


class PersonContext(PartyEndpoint):
    credential: Credential
    now: datetime

    def authenticate(self, secret: str, ids: dict[str, str]) -> Credential:
        self.now = timezone.now()
        wanted = ids["person_id"], *grounds.parameters(self.request.GET.get("purpose"), self.now)
        self.credential = authenticate(self.database, secret, TOKEN_WITH_GROUNDS, wanted)
        return self.credential

    @Operation(
        name="read_context",
        query=payloads.PurposeQuery,
        answer=payloads.PersonContext,
        scope=CONTEXT,
    )
    def get(self, person_id: str, query: payloads.PurposeQuery) -> Answer:
        """The person sees each call. Another purpose than the consented one gets 404."""
        found = grounds.of_person(self.credential.facts)
        disclosure = disclose(
            self.actor, found, self.now, database=self.database, activity=activity.of_person
        )
        if disclosure is None:
            raise people.not_connected()
        return {"id": person_id, **disclosure.answer()}
