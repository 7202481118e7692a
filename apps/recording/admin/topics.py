from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.http import HttpRequest

from apps.audit.admin.display import badge, tagged
from apps.audit.admin.filters import one_of, related
from apps.audit.admin.operations import operation
from apps.audit.admin.pages import Pages, link_to, with_name
from apps.audit.admin.site import site
from apps.recording.models import Titled, Topic
from apps.recording.services import oversight
from apps.tenants.actors import Actor
from apps.tenants.models import Member

READABLE = Q(shared=True, archived_at=None, owner__removed_at=None)
BY_PLACE = one_of("place", workspace=Q(archived_at=None), trash=~Q(archived_at=None))

Item = TypeVar("Item", bound=Titled)


def _if(readable: Q, column: str, otherwise: Any) -> Case:
    return Case(When(readable, F(column)), default=otherwise, output_field=TextField())


def with_titles(items: QuerySet[Item], readable: Q, label: Any, key: Any) -> QuerySet[Item]:
    """The database swaps a private title for `label`, so that no search or order can see it."""
    items = items.annotate(label=_if(readable, "title", label), key=_if(readable, "title_key", key))
    return items.defer("title", "title_key")


def named_topics() -> QuerySet[Topic]:
    label, key = (tagged(Value(it)) for it in ("Private topic", "private topic"))
    topics = with_titles(Topic.objects.defer("description"), READABLE, label, key)
    return topics.annotate(summary=_if(READABLE, "description", Value("")))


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
