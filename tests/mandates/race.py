"""Clients race for one budget on a real server. `benchmarks/mandates_race.py` runs it large."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx

from tests.instance import wait_for
from tests.mandates.bodies import purchase, terms


def new_agent(person):
    agent_id = person.post("/parties", json={"name": "Buyer", "kind": "agent"}).json()["id"]
    return agent_id, person.post(f"/parties/{agent_id}/tokens", json={}).json()["access_token"]


class Race:
    """Four agents, each with a limit of a third of the budget that they share. Amounts are yen."""

    def __init__(self, instance, budget):
        self.instance, self.budget, self.own_limit = instance, budget, budget // 3
        self.answers, self.retries, self.agents = [], 0, []
        with instance.client(instance.admin_token) as admin:

            def grant(**fields):
                body = terms(spending_currency="JPY", **fields)
                return admin.post("/mandates", json=body).raise_for_status().json()["id"]

            self.root_id = grant(for_organisation=True, per_period_limit=budget)
            for _ in range(4):
                agent_id, token = new_agent(admin)
                limit = {"cumulative_lifetime_limit": self.own_limit, "parent_id": self.root_id}
                self.agents.append((grant(agent_id=agent_id, **limit), token))

    def send(self, client, path, body, key):
        """Until it is answered, always with the same key."""
        for _ in range(1000):
            try:
                reply = client.post(path, json=body, headers={"Idempotency-Key": key})
                if reply.status_code < 500:
                    return reply.raise_for_status().json()
            except httpx.TransportError:
                pass
            self.retries += 1
            time.sleep(2)  # Or the retries would starve the server that is starting.
        raise TimeoutError("The server did not come back.")

    def client(self, number):
        """Two clients send each request at once. They stop when a single yen is refused."""
        mandate_id, token = self.agents[number // 2 % 4]
        pair, most, turn = random.Random(number // 2), 64, 0
        with self.instance.client(token) as client:
            while most:
                amount, key = (
                    pair.randint(1, most),
                    f"{self.root_id} {number // 2} {(turn := turn + 1)}",
                )
                body = purchase(mandate_id, amount, currency="JPY")
                answer = self.send(client, "/agent/transactions", body, key)
                self.answers.append((key, answer))
                if answer["decision"] != "allow":
                    most = amount // 2
                elif turn % 2:
                    self.send(client, f"/agent/transactions/{answer['id']}/settle", {}, f"{key} s")

    def run(self, clients, kills=0):
        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(self.client, it) for it in range(clients)]
            for kill in range(1, kills + 1):
                share = self.budget / 32 * 2 * kill / (kills + 1)
                wait_for(lambda n=share: len(self.answers) > n, "the race to be under way", 300)
                self.instance.kill()
                self.instance.start()
            for it in running:
                it.result()
        return self.check()

    def check(self):
        by_key = {}
        for key, answer in self.answers:
            assert by_key.setdefault(key, answer) == answer, "One key had two answers"
        stored = self.instance.query("SELECT id FROM mandates_transaction")
        assert sorted(it for (it,) in stored) == sorted(it["id"] for it in by_key.values())
        allowed = [it for it in by_key.values() if it["decision"] == "allow"]
        used = {
            mandate_id: sum(int(it["amount"]) for it in allowed if it["mandate_id"] == mandate_id)
            for mandate_id, _ in self.agents
        }
        assert sum(used.values()) == self.budget
        assert max(used.values()) <= self.own_limit
        for it in by_key.values():
            if it["decision"] != "allow":
                self.check_refusal(it, allowed)
        with self.instance.client(self.instance.admin_token) as admin:
            books = admin.get(f"/mandates/{self.root_id}").json()
        assert Decimal(books["held"]) + Decimal(books["spent"]) == self.budget
        (ledger,) = self.instance.query("SELECT sum(held), sum(spent) FROM mandates_entry")
        assert ledger == (int(books["held"]), int(books["spent"]))
        decided = "'transaction.approved', 'transaction.blocked'"
        events = self.instance.query(
            f"SELECT count(*) FROM audit_event WHERE action IN ({decided})"
        )
        assert events == [(len(by_key),)]
        return len(allowed), len(by_key) - len(allowed)

    def check_refusal(self, refused, allowed):
        """It did not fit beside what had been allowed by its time."""

        def time_of(answer):
            return answer["receipt"]["receipt"]["timestamp"]

        earlier = [it for it in allowed if time_of(it) <= time_of(refused)]
        own = [it for it in earlier if it["mandate_id"] == refused["mandate_id"]]
        shared, mine = (
            sum(int(it["amount"]) for it in (refused, *some)) for some in (earlier, own)
        )
        assert shared > self.budget or mine > self.own_limit, refused
