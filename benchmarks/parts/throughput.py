"""The everyday jobs on one warehouse, against the floor and the peers."""

import csv
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import python_calamine

from benchmarks import chart, generate
from benchmarks.figures import Figures, at_most, megabytes, seconds, table, times, verdict
from benchmarks.processes import ROOT, Cost, measure
from benchmarks.workbench import (
    IMPORTER,
    Costs,
    Workbench,
    bare_load,
    changed_sync,
    counted,
    expect,
    first_sync,
    unchanged_sync,
)

FLOOR, FIRST, UNCHANGED = "floor", "first import", "unchanged re-sync"
CHANGED, REORDERED = "re-sync with 1% changed, added and removed", "unchanged re-sync, in another order"
DRY_RUN, JOB, UNDO = "`--dry-run` of the first import", "`jobs JOB`", "`undo`"
EXPORTS = {"csv": "export to CSV", "xlsx": "export to a workbook"}
FORMS = {
    "first import, shuffled": {"shuffled": True},
    "first import, by external id": {"external": True},
    "first import, as CSV": {"csv": True},
}
ON_ONE_CORE = {case: f"{case}, on one core" for case in (FIRST, UNCHANGED, CHANGED)}


class Target(NamedTuple):
    """At most so many times the time of `base`."""

    base: str
    sqlite: float | None = None
    postgresql: float | None = None


TARGETS = {
    FIRST: Target(FLOOR, 1.0, 1.25),
    UNCHANGED: Target(FLOOR, 0.4, 0.5),
    CHANGED: Target(FLOOR, 0.5, 0.6),
    DRY_RUN: Target(FIRST, 1.5, 1.5),
    JOB: Target(FIRST, 1.2, 1.2),
    UNDO: Target(FIRST, 1.2, 1.2),
    EXPORTS["csv"]: Target(FIRST, 1.3, 1.3),
    EXPORTS["xlsx"]: Target(FIRST, 3, 3),
    **dict.fromkeys(FORMS, Target(FIRST, 1.5, 1.5)),
    **dict.fromkeys((REORDERED, *ON_ONE_CORE.values()), Target(FLOOR)),
}

PEERS = {"sqlite-utils": "with_sqlite_utils", "diffsync": "with_diffsync", "dlt": "with_dlt"}
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"


def run(bench: Workbench) -> Figures:
    costs = Costs()
    peers = list(PEERS) if bench.slow_rounds and "SQLite" in bench.databases else []
    if peers and not PEERS_PYTHON.exists():
        raise SystemExit("the peers are not installed; `make bench` does that, and --slow-rounds 0 leaves them out")
    slow_rounds = min(max(bench.slow_rounds, 1), bench.rounds)
    for number in range(bench.rounds):
        for database in bench.databases:
            _syncs(bench, costs, database)
            if number < slow_rounds:
                _previews_and_exports(bench, costs, database)
                _variants(bench, costs, database)
        for peer in peers if number < slow_rounds else ():
            _peer(bench, costs, peer)

    headers = ["Database", f"{bench.size:,} commands", "Time", "Fastest to slowest", "Memory", "Ratio (target)"]
    rows = (row for database in bench.databases for row in _rows(costs, database))
    parts = ["![Time and peak memory](benchmarks.svg)", table(headers, rows)]
    if peers:
        headers = ["Peer, into SQLite", "Job", "Time", "Memory", "Time against ours", "We are ahead"]
        parts.append(table(headers, (_peer_row(costs, peer, case) for case in (FIRST, UNCHANGED) for peer in peers)))
    parts.append(f"Rounds: {bench.rounds} for the first four cases on each database, and {slow_rounds} for the rest.")
    return Figures("\n\n".join(parts), {"benchmarks.svg": _chart(bench, costs, peers)})


def _syncs(bench: Workbench, costs: Costs, database: str) -> None:
    size, file = bench.size, bench.warehouse(bench.size)
    with bench.empty(database) as url:
        costs.add((database, FLOOR), bare_load("benchmarks.floor", url, file, size))
    with bench.empty(database) as url:
        costs.add((database, FIRST), first_sync(url, file, size))
        costs.add((database, UNCHANGED), unchanged_sync(url, file, size))
        costs.add((database, CHANGED), changed_sync(url, bench.next_night(size), size))


def _previews_and_exports(bench: Workbench, costs: Costs, database: str) -> None:
    size, file = bench.size, bench.warehouse(bench.size)
    assets = size - len(generate.CONTAINERS)
    with bench.empty(database) as url:
        measure([IMPORTER, "--db", url, "run", generate.write_json(bench.folder / "nothing.json", [])])
        costs.add((database, DRY_RUN), _diff(url, assets, "sync", "warehouse", file, "--dry-run"))
        first_sync(url, file, size)
        costs.add((database, JOB), _diff(url, assets, "jobs", "last"))
        for format, case in EXPORTS.items():
            costs.add((database, case), _export(bench, url, assets, format))
        costs.add((database, REORDERED), unchanged_sync(url, bench.warehouse(size, shuffled=True), size))
        costs.add((database, UNDO), counted(url, "undo", "last", removed=assets))


def _diff(url: str, assets: int, *arguments: object) -> Cost:
    cost, printed = measure([IMPORTER, "--db", url, *arguments])
    listed = [printed.count(f"\n+ {kind} ".encode()) for kind in ("Asset", "Relation")]
    expect(f"the assets and relations that {arguments} listed", listed, [assets, assets - 1])
    return cost


def _export(bench: Workbench, url: str, assets: int, format: str) -> Cost:
    path = bench.folder / f"export.{format}"
    cost, _ = measure([IMPORTER, "--db", url, "export", "--domain", generate.DOMAIN["name"], "--output", path])
    if format == "csv":
        with path.open(encoding="utf-8", newline="") as file:
            rows = sum(1 for _ in csv.reader(file))
    else:
        rows = python_calamine.load_workbook(path).get_sheet_by_index(0).height
    expect(f"the rows of {path.name}, with its header", rows, assets + 1)
    return cost


def _variants(bench: Workbench, costs: Costs, database: str) -> None:
    size, file = bench.size, bench.warehouse(bench.size)
    for form, options in FORMS.items():
        with bench.empty(database) as url:
            costs.add((database, form), first_sync(url, bench.warehouse(size, **options), size))
    pinned = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)), IMPORTER)
    with bench.empty(database) as url:
        costs.add((database, ON_ONE_CORE[FIRST]), first_sync(url, file, size, pinned))
        costs.add((database, ON_ONE_CORE[UNCHANGED]), unchanged_sync(url, file, size, pinned))
        costs.add((database, ON_ONE_CORE[CHANGED]), changed_sync(url, bench.next_night(size), size, pinned))


def _peer(bench: Workbench, costs: Costs, peer: str) -> None:
    module, file = f"benchmarks.peers.{PEERS[peer]}", bench.warehouse(bench.size)
    with bench.empty("SQLite") as url:
        for case in (FIRST, UNCHANGED):
            costs.add((peer, case), bare_load(module, url, file, bench.size, PEERS_PYTHON))


def _rows(costs: Costs, database: str) -> Iterator[list[str]]:
    for case in (FLOOR, *TARGETS):
        cost, rounds = costs[database, case], costs.rounds[database, case]
        spread = f"{min(rounds).seconds:.2f} to {seconds(max(rounds))}" if len(rounds) > 1 else ""
        yield [database, case, seconds(cost), spread, megabytes(cost), _ratio(costs, database, case)]


def _ratio(costs: Costs, database: str, case: str) -> str:
    if not (target := TARGETS.get(case)):
        return ""
    ratio = costs[database, case].seconds / costs[database, target.base].seconds
    limit = target.sqlite if database == "SQLite" else target.postgresql
    return at_most(ratio, limit, target.base) if limit else f"{times(ratio)} {target.base}"


def _peer_row(costs: Costs, peer: str, case: str) -> list[str]:
    version = re.findall(rf"(?m)^{peer}\S*==(\S+)", (ROOT / "benchmarks/peers/requirements.txt").read_text())[0]
    cost = costs[peer, case]
    ratio = cost.seconds / costs["SQLite", case].seconds
    return [f"{peer} {version}", case, seconds(cost), megabytes(cost), times(ratio), verdict(ratio > 1)]


def _chart(bench: Workbench, costs: Costs, peers: list[str]) -> str:
    groups = {}
    for database in bench.databases:
        for case in (FIRST, UNCHANGED):
            bars = {"floor (bare inserts)": costs[database, FLOOR], "importer": costs[database, case]}
            bars |= {peer: costs[peer, case] for peer in peers if database == "SQLite"}
            groups[f"{bench.size:,} commands into {database}: {case}"] = bars
    return chart.bars(groups)
