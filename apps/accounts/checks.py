from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model

from apps.core.errors import Invalid


def clean_field(model: type[Model], name: str, value: Any) -> Any:
    """The value as the column would hold it, or a refusal that names the field."""
    field: Any = model._meta.get_field(name)
    try:
        return field.clean(value, None)
    except ValidationError as error:
        message = f"{field.verbose_name.capitalize()}: {error.messages[0]}"
        raise Invalid(message, path=[name]) from None
