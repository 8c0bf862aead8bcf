"""How soon the command line answers."""

from benchmarks.figures import Figures, seconds, table, verdict
from benchmarks.processes import measure
from benchmarks.workbench import IMPORTER, Costs, Workbench

LIMITS = {"--help": 0.2, "validate fixtures/warehouse.json": 1.0}  # seconds


def run(bench: Workbench) -> Figures:
    costs, rounds = Costs(), 3 * bench.rounds
    with bench.empty("SQLite") as url:
        for arguments in list(LIMITS) * rounds:
            costs.add((arguments,), measure([IMPORTER, "--db", url, *arguments.split()])[0])
    rows = []
    for arguments, limit in LIMITS.items():
        cost = costs[arguments,]
        rows.append([f"`importer {arguments}`", f"{seconds(cost)} (≤ {limit}: {verdict(cost.seconds <= limit)})"])
    return Figures(f"{table(['Command', 'Time (target)'], rows)}\n\nRounds: {rounds}.")
