"""What admins set for everyone: the policy, and the standing of vendors."""

from decimal import Decimal

from django.db.transaction import atomic

from apps.accounts import members
from apps.audit import services as audit
from apps.context.payloads import Exact
from apps.core.errors import NotFound
from apps.mandates.models import Counterparty, Policy
from apps.mandates.protocol.money import Fraction
from apps.mandates.protocol.names import Name, Names, fold
from apps.mandates.protocol.terms import Standing
from apps.tenants.actors import Actor


class Vendor(Exact):
    name: Name
    standing: Standing = "NEUTRAL"
    trust: Fraction = Decimal(0)
    has_passport: bool = False
    attestations: Names = []
    categories: Names = []


@atomic
def set_policy(actor: Actor, *, requires_descent: bool, separates_approver: bool) -> None:
    members.lock_as_admin(actor)
    values = {"requires_descent": requires_descent, "separates_approver": separates_approver}
    policy, _ = Policy.objects.update_or_create(values, organisation_id=actor.organisation_id)
    audit.record(actor, "policy.updated", policy.id, details=values)


@atomic
def save_vendor(actor: Actor, vendor: Vendor) -> Counterparty:
    """It replaces the one of that name, in whatever case or form."""
    members.lock_as_admin(actor)
    lists = {it: "\n".join(getattr(vendor, it)) for it in ("attestations", "categories")}
    row, _ = Counterparty.objects.update_or_create(
        dict(vendor) | lists, organisation_id=actor.organisation_id, folded=fold(vendor.name)
    )
    audit.record(actor, "counterparty.saved", row.id, details={"standing": row.standing})
    return row


@atomic
def remove_vendor(actor: Actor, vendor_id: str) -> None:
    members.lock_as_admin(actor)
    if not Counterparty.objects.filter(pk=vendor_id).delete()[0]:
        raise NotFound("vendor")
    audit.record(actor, "counterparty.removed", vendor_id)
