"""64 clients race for one budget, with retries, while the whole server is killed with -9."""

from benchmarks.recording import bench, options_parser
from tests.mandates.race import Race

DATABASES = ("PostgreSQL", "SQLite")


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--budget", type=int, default=30_000)
    parser.add_argument("--kills", type=int, default=2)
    parser.add_argument("--only", choices=DATABASES)
    options = parser.parse_args()
    for name in [options.only] if options.only else DATABASES:
        with bench(options, embedded=name == "SQLite") as running:
            race = Race(running.instance, options.budget)
            allowed, blocked = race.run(clients=64, kills=options.kills)
        print(
            f"{name}: exactly {options.budget:,} JPY in {allowed:,} approvals. {blocked:,} were "
            f"blocked, none of which fitted. {options.kills} kills, {race.retries:,} retries.",
            flush=True,
        )


if __name__ == "__main__":
    main()
