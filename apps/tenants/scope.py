"""The tenant scope. Outside one, reading or writing a tenant's rows raises."""

from contextvars import ContextVar
from typing import Any

from django.core.exceptions import FullResultSet
from django.db.models import Lookup

_EVERY = "*"
_current: ContextVar[str | None] = ContextVar("organisation", default=None)


class ScopeError(RuntimeError):
    """A fault in our code: it reached for rows outside its organisation."""


class scope:
    """Within it, queries see one organisation. `None` closes the scope around it."""

    __slots__ = ("opened", "organisation_id")

    def __init__(self, organisation_id: str | None) -> None:
        self.organisation_id = organisation_id

    def __enter__(self) -> None:
        self.opened = _current.set(self.organisation_id)

    def __exit__(self, *_: object) -> None:
        _current.reset(self.opened)


def every_organisation(*, because: str) -> scope:
    """The only way past the scope. The reason is for the reader of the call."""
    return scope(_EVERY)


def scoped_organisation() -> str | None:
    """The organisation in scope; `None` within `every_organisation`."""
    current = _current.get()
    if current is None:
        raise ScopeError("No tenant scope is open.")
    return None if current == _EVERY else current


def require_in_scope(organisation_id: str) -> None:
    if scoped_organisation() not in (None, organisation_id):
        raise ScopeError("The row belongs to an organisation outside the scope.")


class InScope(Lookup[Any]):
    """Reads the scope when the query runs, so a queryset built earlier cannot carry an old one."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        organisation_id = scoped_organisation()
        if organisation_id is None:
            raise FullResultSet
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = %s", [*parameters, organisation_id]
