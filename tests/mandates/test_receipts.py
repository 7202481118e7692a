import hashlib
import re
from copy import deepcopy
from pathlib import Path

import pytest
import rfc8785
from cryptography.exceptions import InvalidSignature

from apps.constitutions.models import SigningKey
from apps.constitutions.services import signing
from tests.mandates.helpers import buy, grant, then
from tests.people import Api

MANUAL = (Path(__file__).parents[2] / "docs/mandates.md").read_text()


def verified(document):
    """By the manual's own lines, which import nothing of ours."""
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], found := {})
    path = document["signature"]["keys_url"].partition("/api/v1")[2]
    return found["verified"](document, Api().get(path).json)


def test_a_merchant_checks_every_receipt_with_the_published_key(owner, admin, in_scope):
    agent = grant(owner, per_period_limit="100")
    allowed, blocked = buy(agent, "60", vendor="Žofie’s 店 😀"), buy(agent, "60")
    old_key = SigningKey.objects.get(role="issuer").id
    signing.rotate(admin.actor, old_key)
    settled = then(agent, allowed, "settle")
    assert settled["receipt"]["signature"]["key_id"] != old_key
    receipts = [verified(it["receipt"])["receipt"] for it in (allowed, blocked, settled)]
    assert [it["status"] for it in receipts] == ["held", "blocked", "settled"]
    assert receipts[0]["pdp_evaluation"]["context_signals"] is None
    reasoning = rfc8785.dumps({it: allowed[it] for it in ("clauses", "context_signals", "salt")})
    assert (
        receipts[0]["pdp_evaluation"]["reasoning_hash"][7:] == hashlib.sha256(reasoning).hexdigest()
    )
    mandate = verified(owner.get(f"/mandates/{agent.mandate_id}")["document"])["mandate"]
    assert (mandate["principal"], mandate["delegatee"]) == (owner.member.id, agent.id)

    forged = deepcopy(allowed["receipt"])
    forged["receipt"]["action"]["amount"] = "600.00"
    with pytest.raises(InvalidSignature):
        verified(forged)
