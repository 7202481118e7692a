"""Vendors, categories and actions match whatever their case, spacing or Unicode form."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from apps.context.payloads import problem
from apps.core.folding import fold as fold
from apps.core.folding import matches as matches
from apps.core.text import single_line

_DIRECTION = re.compile("[\u202a-\u202e\u2066-\u2069]")


def _readable(name: str) -> str:
    if not 0 < len(fold(name)) <= 500:
        raise problem("The name is blank, or too long once it is spelt out")
    # An override of direction could turn the amount round on an approver's page.
    return single_line(_DIRECTION.sub("", name))


Name = Annotated[str, Field(max_length=200), AfterValidator(_readable)]
Names = Annotated[list[Name], Field(max_length=200)]
