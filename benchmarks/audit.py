"""Sealing, verifying and proving a large audit log, beside plain appends. Needs wrk."""

import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks import load
from benchmarks.admin import copy
from benchmarks.pages import signed_in
from benchmarks.recording import Report, bench, options_parser
from tests.instance import RETINUE, wait_for

LAG_SECONDS = 5
OLDEST_WAITING = "SELECT min(event_id) FROM audit_pending"


def lag_under(running, appends):
    """The greatest age of a waiting event, sampled while the load runs. An id holds its time."""
    worst = 0
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(appends, 2 * running.options.seconds)
        while not loading.done():
            if oldest := running.instance.query(OLDEST_WAITING)[0][0]:
                worst = max(worst, time.time() - int(oldest.split("_")[1]) / 1000)
            time.sleep(0.2)
        loading.result()
    return worst


def wait_until_sealed(instance):
    def is_sealed():
        time.sleep(0.2)
        return not instance.query(OLDEST_WAITING)[0][0]

    wait_for(is_sealed, "the sealer", seconds=1800)


def sealing_rate(instance, count):
    """Of the real worker, on a backlog. The wait for its next turn is included."""
    wait_until_sealed(instance)
    at = (
        f"now() - ({count} - i) * interval '1 second'"
        if instance.database_url
        else f"datetime('now', (i - {count}) || ' seconds')"
    )
    appended = "action = 'message.appended'"
    copy(instance, "audit_event", appended, count, id="'evt_1_' || i", created_at=at)
    size = instance.query("SELECT size FROM audit_log")[0][0]
    instance.query(
        """INSERT INTO audit_pending (organisation_id, event_id)
        SELECT organisation_id, id FROM audit_event WHERE id > 'evt_1_' AND id < 'evt_1`'"""
    )
    started = time.monotonic()
    wait_until_sealed(instance)
    seconds = time.monotonic() - started
    assert instance.query("SELECT size FROM audit_log")[0][0] >= size + count
    return count / seconds


def export_and_verify(instance, admin):
    """Entries a second, for each. The command's start is included."""
    path, started = instance.folder / "audit.jsonl", time.monotonic()
    with admin.stream("GET", "/audit/export") as answer, path.open("wb") as file:
        file.writelines(answer.iter_bytes())
    key, exported = admin.get("/audit/key").text, time.monotonic()
    said = subprocess.check_output([RETINUE, "audit_verify", path, "--key", key], text=True)
    count = int(said.split()[1])
    return count / (exported - started), count / (time.monotonic() - exported)


def p95(client, urls):
    seconds = [client.get(url).raise_for_status().elapsed.total_seconds() for url in urls]
    return statistics.quantiles(seconds[1:], n=20)[-1]


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--embedded", action="store_true", help="on SQLite")
    options, report = parser.parse_args(), Report()
    with bench(options, embedded=options.embedded) as running:
        instance, count = running.instance, options.events
        (one,) = running.medians(running.appends(1))

        def rate(work, measured, target):
            report.rate(work, load.Result(measured, 0, 0, 0, 0), one, "A", target)

        def delay(work, seconds):
            appends, took = seconds * one.rate, f"{1000 * seconds:.1f} ms"
            beside = f"A {one.rate:,.0f}/s"
            report.row(f"{work}, p95", took, beside, f"{appends:.0f} appends", 120, appends <= 120)

        for size in (1, 50):
            lag = lag_under(running, running.appends(size))
            work = f"Longest wait for a seal, under append {size}"
            report.row(work, f"{lag:.1f} s", "", "", f"{LAG_SECONDS} s", lag <= LAG_SECONDS)
        rate(f"Seal {count:,} events", sealing_rate(instance, count), 8)
        instance.query("VACUUM ANALYZE" if instance.database_url else "SELECT 1")
        with instance.client(instance.admin_token) as admin:
            exporting, verifying = export_and_verify(instance, admin)
            rate("Export", exporting, 0)
            rate("Verify the export", verifying, 20)
            places = random.Random(0).choices(range(1, count), k=100)
            delay("Inclusion proof", p95(admin, [f"/audit/evt_1_{it}/proof" for it in places]))
            sizes = [f"/audit/consistency?old_size={it}" for it in places]
            delay("Consistency proof", p95(admin, sizes))
        with closing(signed_in(instance)) as browser:
            for page in ("/activity", "/admin/audit/log/"):
                for query in ("", "?kind=recording", "?kind=spending", "?until=2020-01-01"):
                    delay(page + query, p95(browser, [page + query] * 21))
        report.memory(running)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
