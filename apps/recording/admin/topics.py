from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Case, F, Func, Q, QuerySet, TextField, Value, When
from django.http import HttpRequest

from apps.audit.admin.display import END_OF_ID, badge, tagged
from apps.audit.admin.filters import one_of, related
from apps.audit.admin.operations import operation
from apps.audit.admin.pages import Pages, link_to, with_name
from apps.audit.admin.site import site
from apps.recording.access import shared_topics
from apps.recording.models import Titled, Topic
from apps.recording.services import oversight
from apps.tenants.actors import Actor
from apps.tenants.models import Member

BY_PLACE = one_of("place", workspace=Q(archived_at=None), trash=~Q(archived_at=None))

Item = TypeVar("Item", bound=Titled)


def _if(readable: Q, column: str, otherwise: Any) -> Case:
    return Case(When(readable, F(column)), default=otherwise, output_field=TextField())


def with_titles(items: QuerySet[Any], readable: Q, noun: str, tag: Func) -> QuerySet[Any]:
    """The database swaps a private title for a noun and a tag, so no search or order sees it."""
    return items.defer("title", "title_key").annotate(  # type: ignore[no-any-return]
        label=_if(readable, "title", tagged(Value(noun), tag)),
        key=_if(readable, "title_key", tagged(Value(noun.casefold()), tag)),
        is_readable=Case(When(readable, True), default=False),
    )


def named_topics() -> QuerySet[Topic]:
    readable = Q(pk__in=shared_topics())
    topics = Topic.objects.annotate(summary=_if(readable, "description", Value("")))
    return with_titles(topics.defer("description"), readable, "Private topic", END_OF_ID)


class TitledPages(Pages[Item]):
    search_fields = ["key", "id__exact"]
    event_details = ["fields", "count"]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Item], search_term: str
    ) -> tuple[QuerySet[Item], bool]:
        return super().get_search_results(request, queryset, search_term.casefold())

    @admin.display(description="title", ordering="key")
    def called(self, item: Item) -> str:
        return self.label(item)

    def person(self, item: Item) -> str | None:
        return link_to(item.owner)

    @admin.display(description="in the trash since")
    def trashed(self, item: Item) -> object:
        return item.archived_at


@admin.register(Topic, site=site)
class TopicPages(TitledPages[Topic]):
    place, icon = 50, "folder"
    about = "Titles and descriptions show only for topics that are shared with the organisation."
    list_display = ["called", "person", "status", "created_at"]
    facts = ["summary", "trashed", "id"]
    list_filter = [
        one_of("sharing", shared=Q(shared=True), private=Q(shared=False)),
        BY_PLACE,
        related("person", Member, "owner"),
    ]
    actions = ["stop_sharing"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Topic]:
        return named_topics().prefetch_related(with_name("owner"))

    def status(self, topic: Topic) -> str:
        return badge("in trash" if topic.archived else "shared" if topic.shared else "private")

    @admin.display(description="description")
    def summary(self, topic: Any) -> str:
        return str(topic.summary)

    @operation(
        "Stop sharing",
        "Only their owners can read them afterwards, and only they can share them again.",
        applies=lambda topic: topic.shared,
    )
    def stop_sharing(self, actor: Actor, topic: Topic) -> None:
        oversight.stop_sharing(actor, topic.id)
