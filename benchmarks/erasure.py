"""Erases a person with 100,000 messages while a colleague appends, and reads the files after."""

import sys
import tempfile
import time

from benchmarks import load
from benchmarks.recording import Report, options_parser
from tests.instance import Instance, scratch_database, wait_for

IN_A_SESSION = 500
WORD = "zanzibar"
LAST_EVENT = "SELECT count(*) FROM audit_event WHERE action = 'member.erased'"


def join(instance, email):
    return instance.run("adduser", email, "--print-token").stdout.split()[-1]


def fill(leaver, colleague, count):
    """In turns, so that their rows share pages."""
    for _ in range(count // IN_A_SESSION):
        for client, word, many in ((leaver, WORD, IN_A_SESSION), (colleague, "stays", 20)):
            session = client.post("/sessions", json={"title": word}).json()["id"]
            body = load.messages(many)
            for message in body["messages"]:
                message["content"] += f" {word}"
            client.post(f"/sessions/{session}/import", json=body).raise_for_status()


def watch(instance, agent, session_id):
    """Gives the slowest append, and the longest that one waited to be sealed."""
    appends, seals = [], []
    while not instance.query(LAST_EVENT)[0][0]:
        started = time.monotonic()
        path = f"/agent/sessions/{session_id}/messages"
        agent.post(path, json=load.messages(1)).raise_for_status()
        appends.append(time.monotonic() - started)
        wait_for(lambda: not instance.query("SELECT 1 FROM audit_pending LIMIT 1"), "sealing")
        seals.append(time.monotonic() - started)
    return max(appends), max(seals)


def measure(report, name, instance, count):
    instance.start()
    with (
        instance.client(join(instance, f"{WORD}@example.org")) as leaver,
        instance.client(instance.admin_token) as colleague,
    ):
        fill(leaver, colleague, count)
    unindexed = "SELECT 1 FROM recording_session WHERE unindexed"
    wait_for(lambda: not instance.query(unindexed), "the index", seconds=600)
    session_id, token = instance.new_session()
    instance.run("erase", f"{WORD}@example.org", "--org", "default", "--yes").check_returncode()
    started = time.monotonic()
    with instance.client(token) as agent:
        append, seal = watch(instance, agent, session_id)
    took = f"{time.monotonic() - started:.1f} s"
    beside = f"slowest append meanwhile {append * 1000:.0f} ms"
    report.row(f"Erase {count:,} messages, on {name}", took, beside, "", "", True)
    report.row("Longest wait for the sealer meanwhile", f"{seal:.1f} s", "", "", "5 s", seal <= 5)
    if not instance.database_url:
        instance.kill()
        files = (it for it in instance.data.iterdir() if it.is_file())
        left = sum(it.read_bytes().count(WORD.encode()) for it in files)
        report.row("Their words in the data folder", str(left), "", "", "0", not left)


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--only", choices=["PostgreSQL", "SQLite"])
    options, report = parser.parse_args(), Report()
    for name in [options.only] if options.only else ["PostgreSQL", "SQLite"]:
        server, redis = ("", "") if name == "SQLite" else (options.database_url, options.redis_url)
        with (
            tempfile.TemporaryDirectory() as folder,
            scratch_database(server) as url,
            Instance(folder, url, redis, PCP_RATE_LIMIT="0") as instance,
        ):
            measure(report, name, instance, options.messages)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
