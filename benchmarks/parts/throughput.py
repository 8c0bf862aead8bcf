"""One warehouse in each of its forms, against the floor and the peers."""

import re
from collections.abc import Iterator

from benchmarks import chart
from benchmarks.figures import Figures, at_most, megabytes, seconds, table, times, verdict
from benchmarks.processes import ROOT
from benchmarks.workbench import Costs, Workbench, bare_load, first_sync, unchanged_sync

FLOOR, FIRST, UNCHANGED = "floor", "first import", "unchanged re-sync"
FORMS = {"shuffled": {"shuffled": True}, "by external id": {"external": True}, "as CSV": {"csv": True}}
TIMES_FLOOR = {"SQLite": {FIRST: 1.8, UNCHANGED: 1.0}, "PostgreSQL": {FIRST: 2.5, UNCHANGED: 1.2}}
TIMES_FIRST = 1.5

PEERS = {"sqlite-utils": "with_sqlite_utils", "diffsync": "with_diffsync", "dlt": "with_dlt"}
PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"


def run(bench: Workbench) -> Figures:
    costs = Costs()
    peers = list(PEERS) if bench.slow_rounds and "SQLite" in bench.databases else []
    if peers and not PEERS_PYTHON.exists():
        raise SystemExit("the peers are not installed; `make bench` does that, and --slow-rounds 0 leaves them out")
    for number in range(bench.rounds):
        for database in bench.databases:
            _round(bench, costs, database)
        for peer in peers if number < bench.slow_rounds else ():
            with bench.empty("SQLite") as url:
                file = bench.warehouse(bench.size)
                cost = bare_load(f"benchmarks.peers.{PEERS[peer]}", url, file, bench.size, PEERS_PYTHON)
                costs.add(("SQLite", peer), cost)

    headers = ["Database", f"{bench.size:,} commands", "Time", "Fastest to slowest", "Memory", "Ratio (target)"]
    rows = (row for database in bench.databases for row in _rows(costs, database))
    parts = ["![Time and peak memory](benchmarks.svg)", table(headers, rows)]
    if peers:
        headers = ["Peer, first import into SQLite", "Time", "Memory", "Time against ours", "We are ahead"]
        parts.append(table(headers, (_peer_row(costs, peer) for peer in peers)))
    parts.append(f"Rounds: {bench.rounds}; for the peers, {min(bench.rounds, bench.slow_rounds) if peers else 0}.")
    return Figures("\n\n".join(parts), {"benchmarks.svg": _chart(bench, costs, peers)})


def _round(bench: Workbench, costs: Costs, database: str) -> None:
    size, file = bench.size, bench.warehouse(bench.size)
    with bench.empty(database) as url:
        costs.add((database, FLOOR), bare_load("benchmarks.floor", url, file, size))
    with bench.empty(database) as url:
        costs.add((database, FIRST), first_sync(url, file, size))
        costs.add((database, UNCHANGED), unchanged_sync(url, file, size))
    for form, options in FORMS.items():
        with bench.empty(database) as url:
            costs.add((database, form), first_sync(url, bench.warehouse(size, **options), size))


def _rows(costs: Costs, database: str) -> Iterator[list[str]]:
    targets = {case: (limit, FLOOR) for case, limit in TIMES_FLOOR[database].items()}
    targets |= dict.fromkeys(FORMS, (TIMES_FIRST, FIRST))
    for case in (FLOOR, *targets):
        cost, ratio = costs[database, case], ""
        if case in targets:
            limit, base = targets[case]
            ratio = at_most(cost.seconds / costs[database, base].seconds, limit, base)
        rounds = costs.rounds[database, case]
        spread = f"{min(rounds).seconds:.2f} to {seconds(max(rounds))}"
        yield [database, case, seconds(cost), spread, megabytes(cost), ratio]


def _peer_row(costs: Costs, peer: str) -> list[str]:
    version = re.findall(rf"(?m)^{peer}\S*==(\S+)", (ROOT / "benchmarks/peers/requirements.txt").read_text())[0]
    cost = costs["SQLite", peer]
    ratio = cost.seconds / costs["SQLite", FIRST].seconds
    return [f"{peer} {version}", seconds(cost), megabytes(cost), times(ratio), verdict(ratio > 1)]


def _chart(bench: Workbench, costs: Costs, peers: list[str]) -> str:
    labels = {FLOOR: "floor (bare inserts)", FIRST: f"importer, {FIRST}", UNCHANGED: f"importer, {UNCHANGED}"}
    return chart.bars(
        {
            f"{bench.size:,} commands into {database}": {
                labels.get(case, case): costs[database, case] for case in (*labels, *peers * (database == "SQLite"))
            }
            for database in bench.databases
        }
    )
