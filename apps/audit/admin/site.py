"""The admin site: who may enter it, and which pages it serves."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import include, path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from apps.core.errors import Conflict, Invalid, NotFound, Refusal
from apps.tenants.actors import Actor
from apps.tenants.models import Member, Role

if TYPE_CHECKING:
    from apps.audit.admin.pages import Pages

MAX_QUERY_VALUE = 250


def member_of(request: HttpRequest) -> Member:
    return cast(Member, request.member)  # type: ignore[attr-defined]


def actor_of(request: HttpRequest) -> Actor:
    return Actor.person(member_of(request))


class Site(admin.AdminSite):
    def __init__(self) -> None:
        super().__init__()
        self.disable_action("delete_selected")  # It would go around the services.

    def sections(self) -> list["Pages[Any]"]:
        return sorted(cast("list[Pages[Any]]", self._registry.values()), key=lambda it: it.place)

    def pages_of(self, model: type[Any]) -> "Pages[Any]":
        return cast("Pages[Any]", self.get_model_admin(model))

    def has_permission(self, request: HttpRequest) -> bool:
        """The role alone decides: being the operator adds nothing."""
        member = member_of(request)
        return member is not None and member.role == Role.ADMIN

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def guarded(request: HttpRequest, **ids: str) -> Any:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            if not self.has_permission(request):
                raise PermissionDenied
            try:
                _check_query(request)
                _check_organisation(request)
                return view(request, **ids)
            except NotFound:
                raise Http404 from None
            except Refusal as refusal:
                context = {"title": "That did not work", "refusal": refusal}
                return self.render(request, "refused", context, status=refusal.status)

        return never_cache(require_http_methods(["GET", "HEAD", "POST"])(guarded))

    def get_urls(self) -> list[Any]:
        """Without Django's pages for signing in and for passwords, which know no second factor."""
        return [
            path("", self.admin_view(self.index), name="index"),
            path("login/", self.login, name="login"),
            *(
                path(f"{pages.opts.app_label}/{pages.opts.model_name}/", include(pages.urls))
                for pages in self.sections()
            ),
        ]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect_to_login(reverse("admin:index"))

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"sections": self.sections()}

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        parts = [part for pages in self.sections() for part in pages.overview(request)]
        return self.render(request, "overview", {"title": "Overview", "parts": parts})

    def render(
        self, request: HttpRequest, template: str, context: dict[str, Any], status: int = 200
    ) -> TemplateResponse:
        context = self.each_context(request) | context
        return TemplateResponse(request, f"admin/{template}.html", context, status=status)


def _check_query(request: HttpRequest) -> None:
    for name, values in request.GET.lists():
        if any("\x00" in value or len(value) > MAX_QUERY_VALUE for value in values):
            raise Invalid(
                f"`{name}` is longer than {MAX_QUERY_VALUE} characters, or holds a NUL.",
                "Shorten it and try again.",
            )


def _check_organisation(request: HttpRequest) -> None:
    """The admin may have switched organisations in another tab since they opened the form."""
    if request.POST.get("opened_in") not in (None, member_of(request).organisation_id):
        raise Conflict(
            "The form was opened in another organisation, so nothing was changed.",
            "Switch back, or start again in this one.",
        )


site = Site()
