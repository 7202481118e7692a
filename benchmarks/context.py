"""Times each route and page of portable context, for a person with little and one with much."""

import statistics
import time

import httpx

from benchmarks import load
from benchmarks.recording import bench, options_parser

PAGE_TARGET = 120  # A page's p95, in single appends.
WIRE = "⏰🌅|📍🏡|👥👶|📡💻‖🧠overloaded:4|💭tense:3|🔋fatigued:3|⚡pressured:4|🩺neutral:1"
SMALL = {"name": "Home", "private_context": {"financial_stress": "high"}}
LARGE = {
    "name": "Everything",
    "private_context": {f"fact {n}": load.text() for n in range(100)},
    "notes": {f"Note {n}": load.text() * 5 for n in range(50)},
    "progress": [{"date": "2026-07-01", "text": load.text()} for _ in range(200)],
    "active_when": [{"space": "office", "time": "night"}] * 20,
}


def furnish(instance, name, profile, profiles, agents, history):
    """Gives the person's API client, their browser, an agent's client, and the ids."""
    added = instance.run(
        "adduser", f"{name}@example.org", "--org", name, "--role", "member", "--print-token"
    )
    token = added.stdout.split()[-1]
    person = instance.client(token)
    for _ in range(profiles):
        profile_id = person.post("/profiles", json=profile).json()["id"]
    for _ in range(agents):
        party_id = person.post("/parties", json={"name": "Agent", "kind": "agent"}).json()["id"]
        agent = instance.client(person.post(f"/parties/{party_id}/tokens").json()["access_token"])
        agent.put("/agent/relationship/self-report", json={"notation": "V:7 G:8? P:6 TF:9"})
    person.patch("/state/settings", json={"keep_history": bool(history)})
    for n in range(history):
        person.put("/state", json={"wire": ("📍🏡", "📍🏢")[n % 2]})
    browser = httpx.Client(base_url=instance.url)
    browser.get("/login")
    browser.post(
        "/login", data={"token": token, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    )
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    return person, browser, agent, f"/profiles/{profile_id}", party_id


def works(profile, person, browser, agent, path, party_id):
    """By name, a call, and perhaps one that undoes it and is not timed."""
    htmx = {"HX-Request": "true"}
    shared, norms = "/agent/relationship", f"/relationships/{party_id}"
    private = profile["private_context"]
    typed = {"private_context.name": [*private], "private_context.value": [*private.values()]}
    api = [
        (person, "DELETE", "/state", None),
        (person, "DELETE", "/state/emergency", None),
        (person, "PUT", "/state", {"wire": WIRE}),
        (person, "PATCH", "/state", {"preset": "in_a_hurry"}),
        (person, "GET", "/state", None),
        (person, "GET", "/state/history", None),
        (person, "GET", "/state/settings", None),
        (person, "PATCH", "/state/settings", {"infer_body_signals": True}),
        (person, "GET", "/profiles", None),
        (person, "GET", path, None),
        (person, "PATCH", path, profile),
        (person, "GET", f"{path}/export", None),
        (person, "POST", f"{path}/confirm", None),
        (person, "GET", "/relationships", None),
        (person, "PATCH", norms, {"standing": "advisory"}),
        (person, "GET", "/vcp/context", None),
        (person, "POST", "/vcp/context/decode", {"value": WIRE}),
        (agent, "POST", "/agent/signals", {"wire": WIRE, "confidence": 0.5}),
        (agent, "GET", shared, None),
        (agent, "PUT", f"{shared}/self-report", {"notation": "V:7?"}),
        (agent, "POST", f"{shared}/torch", None),
    ]
    for client, method, url, body in api:
        yield (
            f"{method} {url}",
            lambda c=client, m=method, u=url, b=body: c.request(m, u, json=b),
            None,
        )
    yield (
        "POST /profiles",
        lambda: person.post("/profiles", json=profile),
        lambda made: person.delete(f"/profiles/{made.json()['id']}"),
    )
    yield (
        f"POST {shared}/norms",
        lambda: agent.post(f"{shared}/norms", json={"description": "Ask first"}),
        lambda _: person.patch(norms, json={"established_norms": []}),
    )
    for url in ("/state", path, f"{path}/download"):
        yield f"Page {url}", lambda u=url: browser.get(u), None
    for url, form in (("/state/preset", {"preset": "bad_news"}), (f"{path}/flags", typed)):
        yield f"Page {url}", lambda u=url, f=form: browser.post(u, data=f, headers=htmx), None


def milliseconds(call, undo, count):
    times = []
    for _ in range(count + 1):
        started = time.perf_counter()
        response = call().raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
        if undo:
            undo(response).raise_for_status()
    return statistics.median(times[1:]), statistics.quantiles(times[1:], n=20, method="inclusive")[
        -1
    ]


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--embedded", action="store_true", help="SQLite in place of PostgreSQL")
    parser.add_argument("--requests", type=int, default=100)
    parser.add_argument("--history", type=int, default=5000)
    parser.add_argument("--agents", type=int, default=50)
    options = parser.parse_args()
    with bench(options, embedded=options.embedded) as running:
        (appends,) = running.medians(running.appends(1))
        limit = PAGE_TARGET / appends.rate * 1000
        sizes = {"small": (SMALL, 1, 1, 0), "large": (LARGE, 19, options.agents, options.history)}
        table, missed = {}, False
        for name, size in sizes.items():
            *clients, path, party_id = furnish(running.instance, name, *size)
            for work, call, undo in works(size[0], *clients, path, party_id):
                median, p95 = milliseconds(call, undo, options.requests)
                is_slow = work.startswith("Page") and p95 > limit
                missed |= is_slow
                label = work.replace(path, "/profiles/{id}").replace(party_id, "{id}")
                cell = f"{median:.1f} / {p95:.1f}" + " **missed**" * is_slow
                table.setdefault(label, []).append(cell)
    print(f"Median / p95 in ms, one at a time. A page's p95 should be under {limit:.0f} ms.\n")
    print("| Work | Small | Large |\n|---|---|---|")
    for label, cells in table.items():
        print(f"| {label} | {' | '.join(cells)} |")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
