from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.messaging.helpers import constraints


def test_overlapping_messages_are_delivered_once_and_lose_no_constraint(instance):
    instance.start()
    with instance.client(instance.admin_token) as person:
        ids = [
            person.post("/parties", json={"name": it, "kind": "agent"}).json()["id"] for it in "ab"
        ]
        parent, child = (person.post(f"/parties/{it}/tokens").json()["access_token"] for it in ids)
        person.post(f"/parties/{ids[1]}/peers", json={"address": ids[0], "is_parent": True})

    with instance.client(parent) as sender, ThreadPoolExecutor(8) as pool:

        def send(n):
            body = {"type": "constraint_propagate", "recipient": ids[1]}
            body["message_id"] = f"01900000-0000-7000-8000-{n // 4:012}"
            body["payload"] = constraints(blocked_actions=f"tool{n // 4}")
            return sender.post("/agent/messages", json=body).json().get("status")

        assert sorted(pool.map(send, range(24))) == ["accepted"] * 6 + ["duplicate"] * 18
    with instance.client(child) as agent:
        assert len(agent.get("/agent/messages").json()["messages"]) == 6
        assert len(agent.get("/agent/brief").json()["restraint"]["constraints"]) == 6

    chunks = (b" " * 8192 for _ in range(9))  # With no length to judge it by.
    url = f"{instance.url}/.well-known/vcp/messages"
    assert httpx.post(url, content=chunks, trust_env=False).status_code == 413
