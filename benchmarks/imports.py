"""A generated ChatGPT export, zipped, imported while an agent goes on appending. Needs wrk."""

import random
import re
import statistics
import sys
import tempfile
import threading
import time
import uuid
import zipfile
from contextlib import contextmanager
from pathlib import Path

import orjson

from benchmarks import load
from benchmarks.recording import Report, bench, options_parser

DEEPEST = 5000
APPENDS_A_SECOND = 20

_random = random.Random(0)


def new_id():
    return str(uuid.UUID(int=_random.getrandbits(128)))


def node(parent, depth):
    name = new_id()
    message = {
        "id": name,
        "author": {"role": ("user", "assistant")[depth % 2], "name": None, "metadata": {}},
        "create_time": 1.74e9 + depth,
        "update_time": None,
        "content": {"content_type": "text", "parts": [load.text()]},
        "status": "finished_successfully",
        "end_turn": bool(depth % 2),
        "weight": 1.0,
        "metadata": {"model_slug": "gpt-4o", "request_id": new_id(), "citations": []},
        "recipient": "all",
        "channel": None,
    }
    return {"id": name, "message": message, "parent": parent, "children": []}


def conversation(length):
    """One answer in fifty was retried."""
    nodes = [{"id": new_id(), "message": None, "parent": None, "children": []}]
    for depth in range(length):
        parent = nodes[-1]
        for _ in range(2 if depth % 2 and _random.random() < 0.02 else 1):
            nodes.append(node(parent["id"], depth))
            parent["children"].append(nodes[-1]["id"])
    return {
        "title": load.text()[:30],
        "create_time": 1.74e9,
        "mapping": {it["id"]: it for it in nodes},
        "current_node": nodes[-1]["id"],
        "conversation_id": new_id(),
    }


def write_export(path, megabytes):
    """Gives the number of messages in active branches."""
    size = count = 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as file,
    ):
        while size < megabytes * 1e6:
            length = 2 * _random.randint(1, 20) if size else DEEPEST
            size += file.write((b"," if size else b"[") + orjson.dumps(conversation(length)))
            count += length
        file.write(b"]")
    return count


@contextmanager
def appending(running):
    """Yields the seconds that each append took."""
    session_id, token = running.sessions[0]
    waits, failures, stop = [], [], threading.Event()

    def append():
        with running.instance.client(token) as agent:
            while not stop.wait(1 / APPENDS_A_SECOND):
                answer = agent.post(f"/agent/sessions/{session_id}/messages", json=load.messages(1))
                waits.append(answer.elapsed.total_seconds())
                if answer.is_error:
                    failures.append(answer.text)

    thread = threading.Thread(target=append)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()
    if failures:
        sys.exit(f"{len(failures)} appends failed: {failures[0]}")


def run_import(running, path):
    """Gives the report, and the seconds from the start of the upload."""
    started = time.monotonic()
    with running.instance.client(running.instance.admin_token) as admin, path.open("rb") as file:
        job = admin.post("/imports", files={"file": file}, timeout=3600).raise_for_status().json()
        while job["status"] in ("queued", "running"):
            time.sleep(0.25)
            job = admin.get("/imports?limit=1").json()["imports"][0]
        seconds = time.monotonic() - started
        report = admin.get(f"/imports/{job['id']}").json()
    if report["status"] != "done" or report["failures"]:
        sys.exit(f"The import failed: {report['failures'][:3]}")
    return report, seconds


def workers_peak_megabytes(running):
    statuses = (
        Path(f"/proc/{pid}/status").read_text()
        for pid, _, command in running.instance.processes()
        if re.search(r"\bworker\b", command)
    )
    return max(int(re.search(r"VmHWM:\s+(\d+)", it)[1]) for it in statuses) / 1024


def measure(report, running, name, path, count):
    (one,) = running.medians(running.appends(1))
    before = running.stored()
    with appending(running) as waits:
        imported, seconds = run_import(running, path)
    added = [session["added"] for session in imported["sessions"]]
    if (sum(added), added[0], running.stored() - before - len(waits)) != (count, DEEPEST, count):
        sys.exit(f"Of {count} messages, {sum(added)} were reported as added.")
    rate = load.Result(count / seconds, count, 0, 0, 0)
    report.rate(f"Import {count:,} messages, on {name}", rate, one, "A", 4)
    peak = workers_peak_megabytes(running)
    report.row(
        f"Peak memory of a worker, on {name}", f"{peak:.0f} MB", "", "", "300 MB", peak < 300
    )
    median = f"median {statistics.median(waits) * 1000:.0f} ms"
    slowest = f"{max(waits) * 1000:.0f} ms"
    report.row(f"Slowest append meanwhile, on {name}", slowest, median, "", "1 s", max(waits) < 1)
    report.memory(running)
    if running.options.once:
        return
    again, seconds = run_import(running, path)
    if again["counts"]["messages_added"]:
        sys.exit("The second import added messages.")
    rate = load.Result(count / seconds, count, 0, 0, 0)
    report.rate(f"Import it again, on {name}", rate, one, "A", 4)


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="of JSON in the zip")
    parser.add_argument("--only", choices=["PostgreSQL", "SQLite"])
    parser.add_argument("--once", action="store_true", help="without the second import")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export.zip"
        count = write_export(path, options.megabytes)
        report = Report()
        for name in [options.only] if options.only else ["PostgreSQL", "SQLite"]:
            with bench(options, embedded=name == "SQLite") as running:
                measure(report, running, name, path, count)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
