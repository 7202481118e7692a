"""Who may see and change which mandates. Foreign and missing ones get the same refusal."""

from django.db.models import Q, QuerySet

from apps.core.errors import Forbidden, NotFound
from apps.mandates.models import Mandate, Transaction
from apps.tenants.actors import Actor

BUDGET = Q(is_organisations=True, agent=None, pseudonym="")


def own_mandates(actor: Actor) -> QuerySet[Mandate]:
    """A person's agents' mandates, or those that an agent holds or has delegated."""
    mandates = Mandate.objects.filter(person_id=actor.person_id)
    if actor.party_id:
        return mandates.filter(Q(agent_id=actor.party_id) | Q(granted_by=actor.party_id))
    return mandates


def budgets() -> QuerySet[Mandate]:
    return Mandate.objects.filter(BUDGET, revoked_at=None)


def access_mandate(actor: Actor, mandate_id: str) -> Mandate:
    mandates = Mandate.objects.all() if actor.is_admin else own_mandates(actor)
    mandate = mandates.filter(pk=mandate_id).first()
    if mandate is None:
        raise NotFound("mandate")
    return mandate


def is_principal(actor: Actor, mandate: Mandate) -> bool:
    if actor.party_id:
        return False
    return actor.is_admin if mandate.is_organisations else mandate.person_id == actor.member_id


def require_principal(actor: Actor, mandate: Mandate) -> None:
    if not is_principal(actor, mandate):
        who = "an admin" if mandate.is_organisations else "the person who granted it"
        raise Forbidden(f"Only {who} may amend this mandate.", "Ask them, or revoke it.")


def own_transactions(actor: Actor) -> QuerySet[Transaction]:
    mandates = Mandate.objects.filter(person_id=actor.person_id)
    if actor.party_id:
        mandates = mandates.filter(agent_id=actor.party_id)
    return Transaction.objects.filter(mandate__in=mandates)


def access_transaction(actor: Actor, transaction_id: str) -> Transaction:
    rows = Transaction.objects.all() if actor.is_admin else own_transactions(actor)
    found = rows.select_related("mandate").filter(pk=transaction_id).first()
    if found is None:
        raise NotFound("transaction")
    return found
