"""An agent shops within its mandate, hands a part on, meets a cap and has to ask."""

import secrets
from decimal import Decimal

from django.utils import timezone

from apps.accounts import parties
from apps.constitutions import policy
from apps.constitutions.services.decisions import Asker
from apps.mandates.protocol.terms import Purchase, Terms
from apps.mandates.services import granting, holds, spending
from apps.tenants.actors import Actor
from apps.tenants.models import AGENT
from apps.workspace.demo.sample import Sample

TRY = "Spending: a cello bow waits in the Inbox. Approve it, and watch the budget under Spending."
SHOPPING = {
    "name": "Music and errands",
    "spending_currency": "EUR",
    "authorities": ["purchase"],
    "per_transaction_limit": "250",
    "per_period_limit": "400",
    "period": "month",
    "blocked_categories": ["gambling"],
    "escalation_threshold": "100",
    "escalation_timeout_seconds": 7 * 86_400,
}


def play(sample: Sample) -> None:
    mandate = granting.grant(sample.person, Terms.read(SHOPPING), agent_id=sample.agent.party_id)
    finder = parties.create_party(sample.person, name="Score finder", kind=AGENT, manifest={})
    scores = {"name": "Sheet music", "authorities": ["purchase"], "cumulative_lifetime_limit": "60"}
    part = granting.delegate(sample.agent, mandate.id, Terms.read(scores), agent_id=finder.id)
    deputy = sample.agent._replace(party_id=finder.id)

    strings = _buy(sample.agent, mandate.id, "74.90", "Larkspur Strings", "A set of strings")
    holds.settle(sample.agent, strings, payment_reference="sample-0001")
    suites = _buy(deputy, part.id, "24", "Quill & Stave", "The Bach suites, with postage")
    holds.settle(deputy, suites, amount=Decimal("21.50"), payment_reference="sample-0002")
    _buy(sample.agent, mandate.id, "890", "Larkspur Strings", "A carbon cello case")
    _buy(sample.agent, mandate.id, "185", "Larkspur Strings", "A student bow")


def _buy(agent: Actor, mandate_id: str, amount: str, vendor: str, description: str) -> str:
    subject = policy.Subject(agent.person_id, policy.current_revision(), (agent.party_id,))
    asker = Asker(agent, subject, policy.Setting(), timezone.now(), {})
    what = {"action": "purchase", "vendor": vendor, "description": description}
    purchase = Purchase.read(
        {"mandate_id": mandate_id, "amount": amount, "currency": "EUR", **what}
    )
    return str(spending.authorise(asker, purchase, secrets.token_hex()).json["id"])
