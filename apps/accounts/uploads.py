"""Django's CSRF check writes a form's files to disk, whoever sent them and whatever their size."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from django.http import HttpResponse
from django.utils.deprecation import MiddlewareMixin

from apps.accounts.pages import PEOPLE, ask_to_sign_in, refuse
from apps.core.errors import TooLarge
from apps.core.http import MAX_BODY_BYTES

FORM_BYTES = 64 * 1024  # What a form adds to its file.

View = TypeVar("View", bound=Callable[..., Any])


def takes_a_file_of(size: int) -> Callable[[View], View]:
    """For a person's page that takes more than a request to the API may hold."""

    def mark(view: View) -> View:
        view.largest_file = size  # type: ignore[attr-defined]
        return view

    return mark


class LimitUploads(MiddlewareMixin):
    """Refuses by the declared length, which is all that Django would read."""

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        if request.content_type != "multipart/form-data":
            return None
        length = int(request.META.get("CONTENT_LENGTH") or 0)  # The web server has checked it.
        if length <= settings.FILE_UPLOAD_MAX_MEMORY_SIZE:
            return None
        if not request.user.is_authenticated:
            return ask_to_sign_in(request)
        limit = MAX_BODY_BYTES
        if request.member and request.member.role in PEOPLE:
            limit = getattr(view, "largest_file", limit)
        if length <= limit + FORM_BYTES:
            return None
        return refuse(request, TooLarge(f"That is over {limit >> 20:,} MiB. Nothing was stored."))
