"""Reads an agent's restraint as part of a token lookup. Messaging, above, writes it."""

from functools import lru_cache

import orjson

from apps.constitutions.models import AgentRestraint
from apps.constitutions.protocol.restraints import Constraint, Restraint

COLUMNS = ", restraint.suspension, restraint.constraints"
# A session's own token stands for the agent that started the session.
JOIN = """
    LEFT JOIN constitutions_agentrestraint restraint
        ON restraint.party_id = coalesce(token.party_id, session.started_by_id)"""


@lru_cache(maxsize=256)
def of(suspension: str | None, constraints: str | None) -> Restraint:
    """From `COLUMNS`."""
    held = tuple(Constraint(*it) for it in orjson.loads(constraints or "[]"))
    return Restraint(suspension or "", held)


def of_agent(party_id: str | None) -> Restraint:
    rows = AgentRestraint.objects.filter(pk=party_id).values_list("suspension", "constraints")
    return of(*rows.first() or (None, None))
