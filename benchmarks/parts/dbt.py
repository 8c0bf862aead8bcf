"""A dbt project of 10,000 models, from its artifacts into the catalog."""

from benchmarks import dbt_project
from benchmarks.figures import Figures, seconds, table, within
from benchmarks.processes import measure
from benchmarks.workbench import IMPORTER, Costs, Workbench, expect, job

MODELS = 10_000
MOST_MEGABYTES = 300
FIRST, AGAIN, UNTRACED = "first run", "again, unchanged", "first run, `columnLineage: false`"


def run(bench: Workbench) -> Figures:
    models, costs = bench.scaled(MODELS), Costs()
    project = dbt_project.tables(models)
    (target := bench.folder / "target").mkdir()
    dbt_project.write(target, project)
    schemas = len({one.schema for one in project})
    assets = schemas + len(project) * (1 + dbt_project.COLUMNS) + models * len(dbt_project.TESTS)
    relations = dbt_project.relations(project)
    feed, untraced = bench.folder / "dbt.yaml", bench.folder / "untraced.yaml"
    with bench.empty("SQLite") as url:
        feed.write_bytes(measure([IMPORTER, "--db", url, "feed", "init", target])[1])
    untraced.write_text(feed.read_text().replace("type: dbt", "type: dbt\n  columnLineage: false"))

    def timed(case: tuple[str, str], url: str, file: object, count: str, wanted: list[int]) -> None:
        cost, report = job(url, "feed", "run", file)
        found = [report["summary"][kind][count] for kind in ("Asset", "Relation")]
        expect(f"the assets, relations and problems of {case}", [*found, report["problems"]], [*wanted, []])
        costs.add(case, cost)

    for database in list(bench.databases) * max(bench.slow_rounds, 1):
        with bench.empty(database) as url:
            timed((database, FIRST), url, feed, "added", [assets, relations])
            timed((database, AGAIN), url, feed, "unchanged", [assets, relations])
        with bench.empty(database) as url:
            timed((database, UNTRACED), url, untraced, "added", [assets, relations - models * dbt_project.COLUMNS])
    rows = [[*map(str, case), seconds(costs[case]), within(costs[case], MOST_MEGABYTES)] for case in costs.rounds]
    manifest, catalog = ((target / name).stat().st_size / 1e6 for name in ("manifest.json", "catalog.json"))
    size = (
        f"{models:,} models, in a manifest of {manifest:.0f} MB and a catalog of {catalog:.0f} MB,"
        f" give {assets:,} assets and {relations:,} relations."
    )
    return Figures(f"{table(['Database', 'Run', 'Time', 'Memory (target)'], rows)}\n\n{size}")
