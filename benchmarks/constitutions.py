"""Appends under ten hooks, and decisions under 50 rules, beside plain appends. Needs wrk."""

import sys

from benchmarks import load
from benchmarks.brief import PROFILE, post
from benchmarks.recording import Report, bench, options_parser

PATTERNS = [
    r"\b\d{3}-\d{2}-\d{4}\b",
    r"\b(?:\d[ -]?){13,16}\b",
    r"[\w.+-]+@[\w-]+\.[\w.]+",
    r"\+\d{8,14}",
    r"\b[A-Z]{2}\d{2}[A-Z0-9]{11,30}\b",
    r"(?i)project\s+(?:heron|osprey)",
    r"\b\d{1,3}(?:\.\d{1,3}){3}\b",
    r"(?i)password\s*[:=]\s*\S+",
    r"\bEMP-\d{6}\b",
    r"\b[A-Z]\d{8}\b",
]
HOOKS = {"hooks": [{"match": it, "action": "redact"} for it in PATTERNS]}
# Every rule has a condition, and every action rule covers the action that is asked about.
TRIGGER = "action == 'tool{}' && budget_limited"  # It holds only for a connected agent.
RULES = {
    "rules": [
        {"id": f"rule{n}", "rule": load.text(), "triggers": [TRIGGER.format(n)]} for n in range(25)
    ],
    "action_rules": [
        {
            "id": f"cap{n}",
            "effect": "block",
            "reason": "Too much",
            "when": f"arguments.amount > {100 + n}",
        }
        for n in range(25)
    ],
}


def publish(running, name, fields):
    document = {"id": name, "version": "1.0.0", "persona": "sentinel", **fields}
    with running.instance.client(running.instance.admin_token) as admin:
        admin.post("/constitutions", json=document).raise_for_status()
        admin.post(f"/constitutions/{name}/publish").raise_for_status()


def decisions(running):
    """For a connected agent, whose person has a profile and a live state."""
    instance = running.instance
    with instance.client(instance.admin_token) as admin:
        post(admin, "/profiles", **PROFILE, constitution={"persona": "muse"})
        admin.put("/state", json={"wire": "📍🏡‖🔋rested:4"}).raise_for_status()
        party_id = post(admin, "/parties", name="Helper", kind="agent")["id"]
        post(admin, "/consents", party_id=party_id, fields=["noise_mode"], purpose="Practice")
        tokens = [
            post(admin, f"/parties/{party_id}/tokens")["access_token"] for _ in running.sessions
        ]
    requests = [
        (
            "POST",
            "/api/v1/agent/decisions",
            token,
            {"action": f"tool{n % 25}", "content": load.text(), "arguments": {"amount": 2 * n}},
        )
        for n, token in enumerate(tokens)
    ]

    def audited():
        return instance.query("SELECT count(*) FROM audit_event WHERE action = 'decision.made'")[0][
            0
        ]

    with instance.client(requests[0][2]) as agent:
        answer = agent.post("/agent/decisions", json=requests[0][3]).json()
        assert (answer["decision"], "rule0" in answer["rules"]) == ("allow", True), answer

    def run(seconds):
        before = audited()
        result = load.wrk(instance.url, requests, seconds)
        if audited() - before < result.answered:
            sys.exit("Some decisions were answered and not audited.")
        return result

    return run


def main():
    options = options_parser(__doc__).parse_args()
    report = Report()
    with bench(options) as plain, bench(options) as hooked:
        publish(plain, "work.fifty.rules", RULES)
        publish(hooked, "work.ten.hooks", HOOKS)
        one, with_hooks, decided = plain.medians(
            plain.appends(1), hooked.appends(1), decisions(plain)
        )
        report.rate("Append 1 with ten pattern hooks", with_hooks, one, "A", 0.85)
        report.rate("Decision under 50 rules, audited", decided, one, "A", 0.8)
        report.memory(plain)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
