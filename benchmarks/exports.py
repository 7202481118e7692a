"""An archive downloaded and imported, and a backup restored into the other database. Needs wrk."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks import load
from benchmarks.imports import appending, run_import
from benchmarks.recording import Report, bench, options_parser
from tests.instance import Instance, scratch_database

IN_A_SESSION = 50
DEEPEST = 5000


def fill(running, count):
    running.filled_session(DEEPEST)
    with running.instance.client(running.instance.admin_token) as admin:
        for _ in range((count - DEEPEST) // IN_A_SESSION):
            path = f"/sessions/{admin.post('/sessions').json()['id']}/import"
            admin.post(path, json=load.messages(IN_A_SESSION)).raise_for_status()
    return running.stored()


def timed(report, work, count, action):
    started = time.monotonic()
    beside = action()
    seconds = time.monotonic() - started
    report.row(work, f"{seconds:.1f} s, {count / seconds:,.0f}/s", beside, "", "", True)


def download(running, query, path):
    instance = running.instance
    with (
        instance.client(instance.admin_token) as admin,
        admin.stream("GET", f"/archive?{query}") as response,
        path.open("wb") as file,
    ):
        file.writelines(response.raise_for_status().iter_bytes())
    return f"{path.stat().st_size / 1e6:.0f} MB"


def command(instance, *arguments):
    if (done := instance.run(*map(str, arguments))).returncode:
        sys.exit(done.stderr)
    return ""


def measure(report, options, folder, *, embedded):
    name, other = ("SQLite", "PostgreSQL")[:: 1 if embedded else -1]
    archive, notes, backup = (folder / it for it in ("archive.json", "notes.zip", "backup"))

    def back_up():
        with appending(running) as waits:
            command(running.instance, "backup", backup)
        return f"slowest append meanwhile {max(waits) * 1000:.0f} ms"

    with bench(options, embedded=embedded) as running:
        count = fill(running, options.messages)
        timed(
            report,
            f"Archive of {count:,} messages, on {name}",
            count,
            lambda: download(running, "", archive),
        )
        timed(
            report,
            f"The same as Markdown, on {name}",
            count,
            lambda: download(running, "format=markdown", notes),
        )
        report.memory(running)
        timed(report, f"Back up, on {name}", count, back_up)
        secret = running.instance.environment["PCP_INSTANCE_SECRET"]
        secret = secret or (running.instance.data / "instance-secret").read_text()
    with scratch_database(options.database_url if embedded else "") as url:
        target = Instance(folder, url, PCP_INSTANCE_SECRET=secret)
        timed(
            report, f"Restore that into {other}", count, lambda: command(target, "restore", backup)
        )
        if target.query("SELECT count(*) FROM recording_message")[0][0] < count:
            sys.exit("The restored instance lacks messages.")
    with bench(options, embedded=embedded) as running:
        _, seconds = run_import(running, archive)
        if running.stored() != count:
            sys.exit(f"Of {count} messages, {running.stored()} were imported.")
        (one,) = running.medians(running.appends(1))
        rate = load.Result(count / seconds, count, 0, 0, 0)
        report.rate(f"Import the archive, on {name}", rate, one, "A", 4)


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--only", choices=["PostgreSQL", "SQLite"])
    options, report = parser.parse_args(), Report()
    for name in [options.only] if options.only else ["PostgreSQL", "SQLite"]:
        with tempfile.TemporaryDirectory() as folder:
            measure(report, options, Path(folder), embedded=name == "SQLite")
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
