from decimal import Decimal

from django.utils import timezone

from apps.constitutions import policy
from apps.constitutions.services.decisions import Asker
from apps.mandates.models import Counterparty, Notice, Policy, Turn
from apps.mandates.protocol.terms import Purchase, Terms
from apps.mandates.services import disputes, granting, holds, spending
from apps.tenants.models import Party
from apps.tenants.scope import scope
from tests.mandates.helpers import purchase, terms

FORM = {"currency": "USD", "actions": "purchase", "period": "month", "per_period_limit": "100"}

BODIES = {
    "grant_mandate": lambda ids: terms(agent_id=ids["party_id"]),
    "amend_mandate": {"per_period_limit": "500"},
    "delegate_mandate": lambda ids: terms(agent_id=ids["deputy_id"]),
    "raise_signal": {"kind": "budget_advocacy", "message": "A yearly plan is cheaper."},
    "authorise_transaction": lambda ids: purchase(ids["mandate_id"], "5"),
    "settle_transaction": {"amount": "4", "payment_reference": "pi_1"},
    "release_transaction": {},
    "refund_transaction": {"amount": "1"},
    "dispute_own_transaction": {"reason": "It never came."},
    "dispute_transaction": {"reason": "It never came."},
    "resolve_dispute": {"outcome": "UPHELD"},
}
FORMS = {
    "mandate-new": lambda ids: FORM | {"agent_id": ids["party_id"]},
    "mandate-amend": FORM,
    "settle": {"amount": "4"},
    "dispute": {"reason": "It never came."},
    "dispute-resolve": {"outcome": "UPHELD"},
}
ADMIN_FORMS = {"counterparty.add": {"name": "Kiosk", "standing": "TRUSTED", "trust": "0.5"}}
NEEDS_KEY = {"authorise_transaction"}
ADMINS_MAY = {
    "read_mandate",
    "amend_mandate",
    "revoke_mandate",
    "list_mandate_versions",
    "read_transaction",
    "dispute_transaction",
    "resolve_dispute",
    *("mandate", "mandate-amend", "mandate-revoke", "statement"),
    *("transaction", "settle", "dispute", "dispute-resolve"),
}


def populate(world):
    person, ours, now = (
        world.person.actor,
        {"organisation": world.person.organisation},
        timezone.now(),
    )
    agent = person._replace(party_id=world.ids["party_id"], is_admin=False)
    with scope(person.organisation_id):
        deputy = Party.objects.create(
            name="Deputy", kind="agent", person_id=person.member_id, **ours
        )
        said = Terms.read(terms(per_period_limit="100"))
        mandate = granting.grant(person, said, agent_id=agent.party_id)
        child = granting.delegate(agent, mandate.id, said, agent_id=deputy.id)
        subject = policy.Subject(person.member_id, policy.current_revision())
        asker = Asker(agent, subject, policy.Setting(), now, {})
        asked = Purchase.read(purchase(mandate.id, "10", concern=world.private_text))
        held, settled = (spending.authorise(asker, asked, key).json["id"] for key in "ab")
        holds.settle(agent, settled, amount=Decimal(9))
        disputes.open_dispute(person, settled, "Charged twice")
        said = {"kind": "fiduciary_concern", "is_agents": True, "message": world.private_text}
        Notice.objects.create(mandate=mandate, **said, **ours)
        times = {"opens_at": now, "closes_at": now, "allows_on_timeout": False}
        Turn.objects.create(transaction_id=settled, stage=0, approver_id="x", **times, **ours)
        Policy.objects.get_or_create(**ours)
        Counterparty.objects.get_or_create(name="Mart", folded="mart", standing="TRUSTED", **ours)
    world.ids.update(mandate_id=mandate.id, delegation_id=child.id, deputy_id=deputy.id)
    world.ids.update(transaction_id=held, settled_id=settled)
