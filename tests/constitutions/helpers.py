import json
from datetime import UTC, datetime, timedelta

from apps.constitutions.protocol import bundles, documents
from apps.constitutions.protocol.bundles import Signer, moment
from apps.constitutions.protocol.manifests import Trust
from apps.constitutions.protocol.selection import Choice, Edition, Library
from apps.constitutions.protocol.verification import Result, Unverified, Verifier, verify

NOW = datetime.now(UTC).replace(microsecond=0)
ISSUER = Signer("rules.example", "one", b"\x01" * 32)
AUDITOR = Signer("audit.example", "two", b"\x02" * 32)
SSN = {"type": "pattern", "match": r"\d{3}-\d{2}-\d{4}", "action": "redact", "reason": "SSN"}


def written(name="work.team.rules", **fields):
    return {"id": name, "version": "1.0.0", "persona": "ambassador", **fields}


def document(name="work.team.rules", **fields):
    return documents.read(json.dumps(written(name, **fields)))


def rule(name, text="Be brief.", **fields):
    return {"id": name, "rule": text, **fields}


def on(action, effect, **fields):
    return {
        "id": f"{effect}_{action}",
        "actions": action,
        "effect": effect,
        "reason": "Because",
        **fields,
    }


def selected(*everywhere, others=(), choice=None, situation=()):
    editions = {it.id: [Edition(it.id, it)] for it in (*everywhere, *others)}
    library = Library(editions, [it.id for it in everywhere])
    return library.select(choice or Choice(), frozenset(situation), NOW)


def publish(person, name="work.team.rules", applies_to=None, **fields):
    constitution_id = person.post("/constitutions", written(name, **fields))["id"]
    reply = person.post(f"/constitutions/{constitution_id}/publish", {"applies_to": applies_to})
    assert reply.status == 200, reply.text
    return reply


def ask(agent, action="reply", **fields):
    return agent.post("/agent/decisions", {"action": action, **fields})


def anchors(**changes):
    def entity(signer, kind):
        key = {
            "id": signer.key_id,
            "algorithm": "ed25519",
            "public_key": signer.public_key,
            "valid_from": "2020-01-01T00:00:00Z",
            "valid_until": moment(NOW + timedelta(days=900)),
        }
        return {"type": kind, "keys": [key | changes]}

    found = {ISSUER.entity: entity(ISSUER, "issuer"), AUDITOR.entity: entity(AUDITOR, "auditor")}
    return {"trust_anchors": found}


def bundle(content="Be kind.", now=NOW, **sections):
    return bundles.issue(
        "family.safe.guide", "1.0.0", content, issuer=ISSUER, auditor=AUDITOR, now=now, **sections
    )


def result(given, trust=None, now=NOW, **options):
    options.setdefault("is_revoked", lambda _: False)
    verifier = Verifier(Trust.model_validate(trust or anchors()), now, **options)
    try:
        verify(given if isinstance(given, str) else json.dumps(given), verifier)
    except Unverified as refusal:
        return refusal.result.name
    return Result.VALID.name
