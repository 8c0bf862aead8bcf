"""A catalog ten times as large: the time to fill it, the memory to keep it, and a small job beside it."""

from collections.abc import Iterator

from benchmarks import generate
from benchmarks.figures import Figures, at_most, megabytes, seconds, table, times, within
from benchmarks.workbench import Costs, Workbench, bare_load, counted, first_sync, unchanged_sync

ORDERED, SHUFFLED, FLOOR = "first import, ordered", "first import, shuffled", "floor"
UNCHANGED, TEN_MORE, REMOVAL = "unchanged re-sync", "import of 10 more commands", "sync that removes nearly all"


def run(bench: Workbench) -> Figures:
    costs, small, large = Costs(), bench.scaled(100_000), bench.scaled(1_000_000)
    slow_rounds = min(max(bench.slow_rounds, 1), bench.rounds)
    for _ in range(slow_rounds):
        for database in bench.databases:
            with bench.empty(database) as url:
                costs.add((database, FLOOR, small), bare_load("benchmarks.floor", url, bench.warehouse(small), small))
            for size in (small, large):
                _round(bench, costs, database, size)

    headers = ["Database", "Job", f"{small:,}", f"{large:,}", "Time grows (target)", "Memory (target)"]
    rows = (row for database in bench.databases for row in _rows(costs, database, small, large))
    small_rows = []
    for database in bench.databases:
        ours, floor = costs[database, ORDERED, small], costs[database, FLOOR, small]
        small_rows.append([database, at_most(ours.seconds / floor.seconds, 4, FLOOR), within(ours, 200)])
    small_table = table([f"First import of {small:,}", "Time (target)", "Memory (target)"], small_rows)
    return Figures(f"{table(headers, rows)}\n\n{small_table}\n\nRounds: {slow_rounds}.")


def _round(bench: Workbench, costs: Costs, database: str, size: int) -> None:
    file = bench.warehouse(size)
    with bench.empty(database) as url:
        costs.add((database, ORDERED, size), first_sync(url, file, size))
        costs.add((database, UNCHANGED, size), unchanged_sync(url, file, size))
        for number in range(bench.rounds):
            ten = generate.commands(generate.assets(10, schema=f"more{number}"))
            cost = counted(url, "run", generate.write_json(bench.folder / "ten.json", ten), added=8)
            costs.add((database, TEN_MORE, size), cost)
        cost = counted(url, "sync", "warehouse", bench.warehouse(10), "--force", removed=size - 10)
        costs.add((database, REMOVAL, size), cost)
    with bench.empty(database) as url:
        costs.add((database, SHUFFLED, size), first_sync(url, bench.warehouse(size, shuffled=True), size))


def _rows(costs: Costs, database: str, small: int, large: int) -> Iterator[list[str]]:
    for case in (ORDERED, SHUFFLED, UNCHANGED, REMOVAL, TEN_MORE):
        less, more = costs[database, case, small], costs[database, case, large]
        growth = more.seconds / less.seconds
        if case in (ORDERED, SHUFFLED):
            verdicts = [at_most(growth, 12), within(more, 250)]
        else:
            flat_memory = at_most(more.megabytes / less.megabytes, 1.25)
            verdicts = [at_most(growth, 1.5) if case == TEN_MORE else times(growth), flat_memory]
        yield [database, case, *(f"{seconds(cost)}, {megabytes(cost)}" for cost in (less, more)), *verdicts]
