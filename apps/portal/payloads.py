from datetime import datetime

from pydantic import Field

from apps.consent.payloads import Described, Disclosed
from apps.core.paging import Page


class PurposeQuery(Described):
    purpose: str = Field("", max_length=200, description="Left out, that of the newest consent.")


class Terms(Described):
    id: str
    purpose: str
    fields: list[str]
    expires_at: datetime


class PersonRow(Described):
    id: str
    display_name: str | None
    consents: list[Terms]


class PeoplePage(Page):
    people: list[PersonRow]


class PersonContext(Disclosed):
    id: str
