"""A party's side: the people who have connected to it."""

from datetime import datetime

from django.http import HttpResponseBase
from django.utils import timezone

from apps.consent import grounds, selectors
from apps.consent.disclosure import disclose
from apps.core.api import Answer, Operation
from apps.core.paging import PageQuery
from apps.portal import activity, payloads, people, reports
from apps.tokens import services as tokens
from apps.tokens.authentication import Credential, authenticate, bearer_secret, lookup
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
        return {"people": [it._asdict() for it in found], "next_cursor": next_cursor}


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
            self.actor, found, self.now, database=self.database, activity=activity.of_people
        )
        if disclosure is None:
            raise selectors.not_connected()
        return {"id": person_id, **disclosure.answer()}


class Spreadsheet(PartyEndpoint):
    @Operation(
        name="export_people",
        query=payloads.FilterQuery,
        answer=str,
        answer_type="text/csv",
        scope=CONTEXT,
    )
    def get(self, query: payloads.FilterQuery) -> HttpResponseBase:
        """A row for each field of each consent. No cell is a formula."""
        return reports.spreadsheet(self.reader, query.purpose)


class Totals(PartyEndpoint):
    @Operation(
        name="read_aggregates", query=payloads.FilterQuery, answer=payloads.Totals, scope=CONTEXT
    )
    def get(self, query: payloads.FilterQuery) -> Answer:
        """By week, over the people who let you count their sessions or progress entries."""
        return reports.totals(self.reader, query.purpose)


class Rotation(PartyEndpoint):
    @Operation(name="rotate_party_token", answer=payloads.Rotated)
    def put(self) -> Answer:
        """Replaces the calling token's secret. People who accepted it need not do so again."""
        secret = tokens.rotate(self.actor, bearer_secret(self.request))
        return {"success": True, "access_token": secret}
