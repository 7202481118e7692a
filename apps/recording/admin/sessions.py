import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.contrib import admin
from django.db.models import Prefetch, Q, QuerySet
from django.db.models.functions import Left, Substr
from django.http import HttpRequest

from apps.audit.admin import history
from apps.audit.admin.display import badge, never_first
from apps.audit.admin.filters import one_of, related
from apps.audit.admin.operations import operation
from apps.audit.admin.overview import Chart, Figure
from apps.audit.admin.pages import link_to, with_name
from apps.audit.admin.site import site
from apps.core import keys
from apps.recording import storage
from apps.recording.access import shared_topics
from apps.recording.admin import usage
from apps.recording.admin.topics import BY_PLACE, TitledPages, named_topics, with_titles
from apps.recording.models import Mode, Session, Topic
from apps.recording.services import oversight
from apps.tenants.actors import Actor
from apps.tenants.models import Member, organisation_key
from apps.tenants.scope import scoped_organisation

LATEST_MESSAGES = 20
EXCERPT = 1000
# The last digits of the time in an id. Its random part is a secret.
TIME_DIGITS = Substr("pk", 13, 5)
LINK = re.compile(r"\S*/[rs]/(ses_[\w-]+)\S*")


def _cipher() -> AESSIV:
    key = organisation_key(str(scoped_organisation()))
    return AESSIV(keys.derive(key, "admin session references"))


def _readable() -> Q:
    return Q(topic__in=shared_topics(), archived_at=None)


@admin.register(Session, site=site)
class SessionPages(TitledPages[Session]):
    place, icon = 60, "message-square"
    about = (
        "Titles and messages show only in topics that are shared with the organisation. "
        "To find the session behind a public link, search for the link."
    )
    list_display = ["called", "person", "within", "status", "size", "last_message"]
    facts = ["recording", "created_at", "trashed"]
    list_filter = [
        one_of(
            "sharing",
            shared=_readable,
            public=Q(public=True),
            private=lambda: Q(public=False) & ~_readable(),
        ),
        BY_PLACE,
        one_of("mode", **{mode: Q(mode=mode) for mode in Mode.values}),
        related("person", Member, "owner"),
        related("topic", Topic, "topic"),
    ]
    actions = ["close_public_link"]
    detail_template = "session"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        sessions = with_titles(super().get_queryset(request), _readable(), "Session", TIME_DIGITS)
        return sessions.prefetch_related(with_name("owner"), Prefetch("topic", named_topics()))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Session], search_term: str
    ) -> tuple[QuerySet[Session], bool]:
        return super().get_search_results(request, queryset, LINK.sub(r"\1", search_term))

    def reference(self, row: Session) -> str:
        """The id, encrypted: in the clear it opens the recording URL and the public page."""
        return urlsafe_b64encode(_cipher().encrypt(row.id.encode(), None)).decode().rstrip("=")

    def key_of(self, reference: str) -> str:
        try:
            return _cipher().decrypt(urlsafe_b64decode(f"{reference}=="), None).decode()
        except (InvalidTag, ValueError):
            return ""

    @admin.display(description="topic")
    def within(self, session: Session) -> str | None:
        return link_to(session.topic)

    def status(self, session: Any) -> str:
        if session.archived:
            return badge("in trash")
        return badge("public" if session.public else "shared" if session.is_readable else "private")

    @admin.display(description="messages", ordering="message_count")
    def size(self, session: Session) -> int:
        return session.message_count

    @admin.display(ordering=never_first("last_message_at"))
    def last_message(self, session: Session) -> object:
        return session.last_message_at

    @admin.display(description="mode")
    def recording(self, session: Session) -> str:
        return session.get_mode_display()

    @operation(
        "Close public link",
        "Their public pages stop answering. Their owners can open them again.",
        applies=lambda session: session.public,
    )
    def close_public_link(self, actor: Actor, session: Session) -> None:
        oversight.close_public_link(actor, session.id)

    def events(self, row: Session, cursor: str) -> history.Found:
        nouns = ["session", "message", "compaction", "token"]
        return history.newest(Q(session_id=row.id), nouns, cursor)

    def detail_context(self, row: Any) -> dict[str, Any]:
        if not row.is_readable:
            return {}
        # One character more, by which the template knows that it was cut.
        messages = row.messages.values("role", text=Left("content", EXCERPT + 1))

        def fetch(span: int) -> list[Any]:
            latest = messages.filter(position__gt=row.last_ordinal - span)
            return list(latest.order_by("-position")[:LATEST_MESSAGES])

        latest = storage.nearest(fetch, count=LATEST_MESSAGES, furthest=row.last_ordinal)
        return {"readable_id": row.id, "latest": latest[::-1], "excerpt": EXCERPT}

    def overview(self, request: HttpRequest) -> Iterable[Figure | Chart]:
        return usage.overview(self.url)
