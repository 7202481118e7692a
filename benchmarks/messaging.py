"""Signed messages sent and read, beside plain appends. Needs wrk. It has no targets."""

import sys

from benchmarks import load
from benchmarks.recording import bench, options_parser

PAIRS = 64
ANNOUNCEMENT = {
    "constitution_ref": "creed://creed.example/work.careful.guide@1.0.0",
    "manifest_hash": "sha256:" + "a" * 64,
}


def agents(instance):
    """Their ids and tokens."""
    with instance.client(instance.admin_token) as admin:
        for n in range(PAIRS):
            party_id = admin.post("/parties", json={"name": f"{n}", "kind": "agent"}).json()["id"]
            yield (
                party_id,
                admin.post(f"/parties/{party_id}/tokens", json={}).json()["access_token"],
            )


def sends(instance, everyone):
    """Each writes to each, so that no inbox fills."""
    message = {"type": "constitution_announce", "payload": ANNOUNCEMENT}
    requests = [
        ("POST", "/api/v1/agent/messages", token, {**message, "recipient": everyone[n - step][0]})
        for step in range(1, PAIRS)
        for n, (_, token) in enumerate(everyone)
    ]

    def delivered():
        return instance.query("SELECT count(*) FROM messaging_letter WHERE NOT is_sent")[0][0]

    def run(seconds):
        before = delivered()
        result = load.wrk(instance.url, requests, seconds)
        if delivered() - before < result.answered:
            sys.exit("Some messages were accepted and not delivered.")
        return result

    return run


def reads(instance, everyone):
    requests = [("GET", "/api/v1/agent/messages?limit=10", token, None) for _, token in everyone]
    return lambda seconds: load.wrk(instance.url, requests, seconds)


def main():
    options = options_parser(__doc__).parse_args()
    with bench(options) as running:
        instance = running.instance
        everyone = list(agents(instance))
        one, sent, read = running.medians(
            running.appends(1), sends(instance, everyone), reads(instance, everyone)
        )
        for name, it in (("Append 1", one), ("Send a message", sent), ("Read up to 10", read)):
            print(f"{name:<20}{it.rate:>8,.0f} a second  {it.rate / one.rate:.2f} A")


if __name__ == "__main__":
    main()
