"""Reads forms with the API's own models, so that both doors accept the same things."""

import re

from django.http import HttpRequest, QueryDict

from apps.core.errors import NotFound
from apps.core.ids import ID_PATTERN
from apps.core.payloads import Model, validate
from apps.core.text import clean


def text(data: QueryDict, name: str) -> str:
    """Browsers send every line break as CRLF."""
    return clean(data.get(name, ""), []).replace("\r\n", "\n")


def read(request: HttpRequest, model: type[Model]) -> Model:
    given: dict[str, object] = {}
    for name, field in model.model_fields.items():
        if name in request.POST:
            value = text(request.POST, name)
            if field.annotation is bool:
                given[name] = value == "true"
            else:
                given[name] = (value or None) if name.endswith("_id") else value
    return validate(model, given)


def id_in_query(request: HttpRequest, noun: str) -> str:
    value = request.GET.get(noun, "")
    if value and not re.fullmatch(ID_PATTERN, value):
        raise NotFound(noun)
    return value
