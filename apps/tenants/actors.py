from typing import NamedTuple

from apps.core.errors import Forbidden
from apps.tenants.models import Member, Role

EVERY_SCOPE = "all"


class Actor(NamedTuple):
    """Who is acting, whichever door they came by."""

    organisation_id: str
    label: str  # As the audit log names them: `human`, `ai:<token id>`, `operator` or `system`.
    member_id: str | None = None  # For an agent, the person whom it acts for.
    is_admin: bool = False
    scopes: frozenset[str] = frozenset()
    token_id: str | None = None
    party_id: str | None = None

    @classmethod
    def person(cls, member: Member) -> "Actor":
        is_admin = member.role == Role.ADMIN
        return cls(member.organisation_id, "human", member.id, is_admin, frozenset([EVERY_SCOPE]))

    @classmethod
    def operator(cls, organisation_id: str) -> "Actor":
        return cls(organisation_id, "operator", is_admin=True)

    @classmethod
    def system(cls, organisation_id: str) -> "Actor":
        return cls(organisation_id, "system")

    @property
    def person_id(self) -> str:
        if self.member_id is None:
            raise Forbidden("Only a person, or an agent that acts for one, may do this.")
        return self.member_id

    def may(self, scope: str) -> bool:
        return scope in self.scopes or EVERY_SCOPE in self.scopes

    def require(self, scope: str) -> None:
        if not self.may(scope):
            raise Forbidden(
                f"The token lacks the scope `{scope}`.", "Use a token that has that scope."
            )

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an admin of the organisation may do this.", "Ask an admin.")
