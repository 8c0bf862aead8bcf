"""Ten million commands against one million: memory must stay flat, and time grow no faster than the input."""

from pathlib import Path

import psycopg

from benchmarks.figures import Figures, at_most, megabytes, seconds, table, within
from benchmarks.workbench import Costs, Workbench, changed_sync, first_sync, unchanged_sync

FIRST, UNCHANGED, CHANGED = "first import", "unchanged re-sync", "re-sync with 1% changed, added and removed"
MOST_GROWTH, MOST_MEGABYTES = 12, 300


def run(bench: Workbench) -> Figures:
    costs, small, large = Costs(), bench.scaled(1_000_000), bench.scaled(10_000_000)
    for size, rounds in ((small, bench.rounds), (large, 1)):
        file, next_night = bench.warehouse(size), bench.next_night(size)
        for database in list(bench.databases) * rounds:
            with bench.empty(database) as url:
                costs.add((database, FIRST, size), first_sync(url, _cached(file), size))
                if database == "PostgreSQL":
                    _settle(url)
                costs.add((database, UNCHANGED, size), unchanged_sync(url, _cached(file), size))
                costs.add((database, CHANGED, size), changed_sync(url, _cached(next_night), size))
        file.unlink()
        next_night.unlink()

    rows = []
    for database in bench.databases:
        for case in (FIRST, UNCHANGED, CHANGED):
            less, more = costs[database, case, small], costs[database, case, large]
            verdicts = [at_most(more.seconds / less.seconds, MOST_GROWTH), within(more, MOST_MEGABYTES)]
            rows.append([database, case, f"{seconds(less)}, {megabytes(less)}", seconds(more), *verdicts])
    headers = ["Database", "Job", f"{small:,}", f"{large:,}", "Time grows (target)", "Memory (target)"]
    return Figures(f"{table(headers, rows)}\n\nRounds: {bench.rounds} for the smaller size, and 1 for the larger.")


def _cached(file: Path) -> Path:
    """Otherwise the smaller input would come from memory, and the larger from the disk."""
    with file.open("rb") as stream:
        while stream.read(2**20):
            pass
    return file


def _settle(url: str) -> None:
    """What the server does by itself before the next night. Otherwise only the longer jobs would run beside it."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
