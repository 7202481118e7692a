import secrets

from apps.inbox import services as inbox
from apps.mandates.services import organisation
from apps.tenants.scope import scope
from tests.mandates.bodies import purchase, terms


def grant(person, agent=None, **fields):
    """Gives an agent that knows its mandate."""
    agent = agent or person.new_party()
    reply = person.post("/mandates", terms(agent_id=agent.id, **fields))
    assert reply.status == 200, reply.text
    agent.mandate_id, agent.currency = reply["id"], reply["spending_currency"]
    return agent


def budget(admin, **fields):
    return admin.post("/mandates", terms(for_organisation=True, **fields))["id"]


def delegate(holder, agent, **fields):
    body = terms(agent_id=agent.id, **fields)
    reply = holder.post(f"/agent/mandates/{holder.mandate_id}/delegate", body)
    assert reply.status == 200, reply.text
    agent.mandate_id, agent.currency = reply["id"], reply["spending_currency"]
    return agent


def buy(agent, amount, key=None, **fields):
    body = purchase(agent.mandate_id, amount, **{"currency": agent.currency, **fields})
    return agent.post(
        "/agent/transactions", body, **{"Idempotency-Key": key or secrets.token_hex()}
    )


def then(agent, bought, verb, **body):
    return agent.post(f"/agent/transactions/{bought['id']}/{verb}", body)


def poll(agent, bought):
    return agent.get(f"/agent/transactions/{bought['id']}")


def left(agent):
    return agent.get(f"/agent/mandates/{agent.mandate_id}")["remaining"]


def outcome(reply):
    return reply["decision"], *(it["code"] for it in reply["reasons"])


def waiting(person, kind="spending"):
    with scope(person.organisation.id):
        return list(inbox.waiting_for(person.member.id).filter(kind=kind).order_by("created_at"))


def answer(person, yes=True, item=None):
    item = item or waiting(person)[-1]
    return person.browser.post(f"/inbox/{item.id}", {"answer": "yes" if yes else "no"})


def set_policy(admin, requires_descent=False, separates_approver=False):
    with scope(admin.organisation.id):
        organisation.set_policy(
            admin.actor, requires_descent=requires_descent, separates_approver=separates_approver
        )


def set_vendor(admin, name="Corner Shop", **fields):
    with scope(admin.organisation.id):
        organisation.save_vendor(admin.actor, organisation.Vendor.read({"name": name, **fields}))
