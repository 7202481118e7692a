"""Compaction through the API: what it keeps of LoCoMo, and its time as sessions grow."""

import json
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from apps.compaction.protocol.digest import LISTS, read_line
from apps.search.analysis import content_words
from benchmarks import load
from benchmarks.recording import Report, bench, options_parser
from benchmarks.search import new_person, record
from tests.instance import wait_for

KEPT, SHARE = 0.25, 0.1


def compacted(person, session_ids):
    for session_id in session_ids:
        person.post(f"/sessions/{session_id}/compaction-requests").raise_for_status()
    for session_id in session_ids:
        path = f"/sessions/{session_id}/compactions"
        yield wait_for(lambda path=path: person.get(path).json()["compactions"], path)[0]


def evidence_kept(person, history, *, as_one):
    """The size and, by question, the share of its evidence that is quoted and of its words."""
    sessions = [it["messages"] for it in history["sessions"]]
    everything = [message for session in sessions for message in session]
    sessions = [everything] if as_one else sessions
    ids = [
        record(person, [{"role": it["role"], "content": it["content"]} for it in session])
        for session in sessions
    ]
    size, quoted = 0, defaultdict(set)
    for session, compaction in zip(sessions, compacted(person, ids), strict=True):
        lines = compaction["summary"].split("\n") + [x for name in LISTS for x in compaction[name]]
        size += sum(map(len, lines))
        for text, cited in map(read_line, lines):
            for ordinal in list(cited)[:1]:
                quoted[session[ordinal - 1]["id"]].update(content_words(text))
    words = {it["id"]: set(content_words(it["content"])) for it in everything}
    shares = [
        (
            statistics.mean(it in quoted for it in asked["evidence"]),
            statistics.mean(len(quoted.get(it, ())) / len(words[it]) for it in asked["evidence"]),
        )
        for asked in history["questions"]
    ]
    return size / sum(len(it["content"]) for it in everything), shares


def report_evidence(report, instance, folder):
    histories = {it.stem: json.loads(it.read_text()) for it in sorted(folder.glob("*.json"))}
    with new_person(instance, "reader") as person:
        for as_one in (False, True):
            files = {k: evidence_kept(person, it, as_one=as_one) for k, it in histories.items()}
            size = statistics.mean(size for size, _ in files.values())
            quoted, words = (
                statistics.mean(it[n] for _, shares in files.values() for it in shares)
                for n in (0, 1)
            )
            each = ", ".join(
                f"{name} {statistics.mean(it[0] for it in shares):.2f}"
                for name, (_, shares) in files.items()
            )
            work = f"Evidence quoted, {'as one session' if as_one else 'a session each'}"
            beside = f"size {size:.3f}; {words:.2f} of its words; {each}"
            report.row(work, f"{quoted:.2f}", beside, "", KEPT, quoted >= KEPT and size <= SHARE)


def seconds_for_new_messages(running, size):
    """Each includes the wait for the next sweep, of up to two seconds."""
    session_id, token = running.filled_session(size)
    path = f"/agent/sessions/{session_id}"
    with running.instance.client(token) as agent:

        def compact():
            wanted = agent.post(f"{path}/compaction-requests").json()["last_ordinal"]

            def is_done():
                found = agent.get(f"{path}/compactions").json()["compactions"]
                return found and found[0]["metadata"]["last_ordinal"] >= wanted

            started = time.monotonic()
            wait_for(is_done, "the compaction", seconds=600)
            return time.monotonic() - started

        whole = compact()
        times = []
        for _ in range(5):
            agent.post(f"{path}/messages", json=load.messages(50)).raise_for_status()
            times.append(compact())
    return whole, max(times)


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--sqlite", action="store_true")
    parser.add_argument("--locomo", type=Path, help="A folder of conversations.")
    options = parser.parse_args()
    report = Report()
    with bench(options, embedded=options.sqlite) as running:
        if options.locomo:
            report_evidence(report, running.instance, options.locomo)
        for size in (5_000, 50_000):
            whole, further = seconds_for_new_messages(running, size)
            work = f"Compact 50 more messages after {size:,}, slowest of five"
            report.row(work, f"{further:.1f} s", f"all of them {whole:.1f} s", "", "", True)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
