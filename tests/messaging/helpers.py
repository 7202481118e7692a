import base64
import json
from dataclasses import replace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.test import Client
from vcp import messaging as sdk

from apps.constitutions.services import importing
from apps.tenants.scope import scope
from tests.people import Reply

CREED = "creed://creed.example/work.careful.guide@1.0.0"
ANNOUNCEMENT = {"constitution_ref": CREED, "manifest_hash": "sha256:" + "a" * 64}


def address(agent):
    return agent.get("/agent/peers")["address"]


def allow(person, agent, other, is_parent=False):
    reply = person.post(f"/parties/{agent.id}/peers", {"address": other.id, "is_parent": is_parent})
    assert reply.status == 200, reply.text
    return reply


def family(person):
    parent, child = person.new_party(), person.new_party()
    allow(person, child, parent, is_parent=True)
    return parent, child


def send(sender, kind, to, payload=None, /, **fields):
    body = {"type": kind, "recipient": getattr(to, "id", to), "payload": payload or {}, **fields}
    return sender.post("/agent/messages", body)


def announce(sender, to, **fields):
    return send(sender, "constitution_announce", to, ANNOUNCEMENT, **fields)


def constraints(mode="merge", **values):
    listed = [
        {"type": k, "value": it, "source_constitution_ref": CREED} for k, it in values.items()
    ]
    return {"constraints": listed, "propagation_mode": mode}


def constrain(parent, child, mode="merge", **values):
    return send(parent, "constraint_propagate", child, constraints(mode, **values))


def escalation(severity="emergency", reason="The tool deletes files."):
    return {"severity": severity, "reason": reason, "context": "none", "requires_ack": True}


def escalate(child, *args, to=None, **fields):
    return send(child, "escalation", to, escalation(*args, **fields))


def inbox(agent, box="inbox"):
    return agent.get(f"/agent/messages?box={box}")["messages"]


def latest(agent):
    return inbox(agent)[0]["envelope"]


def decide(agent, action="reply", **fields):
    return agent.post("/agent/decisions", {"action": action, **fields})["decision"]


def told(person):
    return person.get("/agent-messages")["messages"]


def verified_by_sdk(envelope, sender):
    message = sdk.message_from_dict(envelope)
    key = base64.b64decode(sender.get("/agent/peers")["public_key"].removeprefix("ed25519:"))
    return sdk.validate_message(message) == [] and sdk.verify_message(message, key)


def anchor(admin, anchors):
    with scope(admin.organisation.id):
        importing.add_anchors(admin.actor, json.dumps({"trust_anchors": anchors}))


def post_from_outside(body):
    text = body if isinstance(body, (str, bytes)) else json.dumps(body)
    with scope(None):
        client = Client(enforce_csrf_checks=True)
        return Reply(client.post("/.well-known/vcp/messages", text, "application/json"))


class Stranger:
    """An agent elsewhere, which writes and signs with the SDK."""

    id = "agent://partner.example/desk"

    def __init__(self):
        self.key = Ed25519PrivateKey.generate()

    def anchored_by(self, admin, **changes):
        public = base64.b64encode(self.key.public_key().public_bytes_raw()).decode()
        key = {"id": "one", "algorithm": "ed25519", "public_key": f"ed25519:{public}"}
        key |= {"valid_from": "2020-01-01T00:00:00Z", "valid_until": "2090-01-01T00:00:00Z"}
        anchor(admin, {"partner.example": {"type": "issuer", "keys": [key | changes]}})
        return self

    def write(self, kind, recipient, payload, **changes):
        message = replace(sdk.create_message(kind, self.id, recipient, payload), **changes)
        return sdk.message_to_dict(sdk.sign_message(message, self.key.private_bytes_raw()))

    def send(self, *args, **changes):
        return post_from_outside(self.write(*args, **changes))
