"""Inputs that make a careless importer quadratic, each at two sizes."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from benchmarks.figures import Figures, at_most, megabytes, seconds, table
from benchmarks.generate import (
    CONTAINERS,
    TO_PARENT,
    Asset,
    Command,
    assets,
    command,
    reference,
    write_json,
)
from benchmarks.processes import Cost
from benchmarks.workbench import Costs, Workbench, counted, expect, first_sync, job

STEP = 4
LIMIT = 8  # between linear growth, 4, and quadratic, 16
_TABLE = command(Asset("wide", "Table", None, {}))


def columns_name_their_table(size: int) -> Iterator[Command]:
    yield from (*CONTAINERS, _TABLE)
    yield from (command(Asset(f"wide.c{n}", "Column", "wide", {})) for n in range(size))


def table_names_its_columns(size: int) -> Iterator[Command]:
    yield from CONTAINERS
    contains = TO_PARENT["Column"].replace("TARGET", "SOURCE")
    yield _TABLE | {"relations": {contains: [reference(f"wide.c{n}") for n in range(size)]}}
    yield from (command(Asset(f"wide.c{n}", "Column", None, {})) for n in range(size))


def communities_innermost_first(size: int) -> Iterator[Command]:
    for n in reversed(range(size)):
        parent = {"parent": {"name": f"level {n - 1}"}} if n else {}
        yield {"resourceType": "Community", "identifier": {"name": f"level {n}"}, **parent}


def misspelt_targets(size: int) -> Iterator[Command]:
    """Each is one letter away from another asset of the warehouse, so no suggestion serves twice."""
    for n, asset in enumerate(assets(size + len(CONTAINERS))):
        yield command(Asset(f"new{n}", "Column", f"{asset.name}x", {}))


def misspelt_fields(size: int) -> Iterator[Command]:
    yield from CONTAINERS
    for asset in assets(size + len(CONTAINERS)):
        yield command(asset) | {"stattus": {"name": "Accepted"}}


def chain_of_failures(size: int) -> Iterator[Command]:
    """Each term needs the next, and the last needs one that does not exist."""
    yield from CONTAINERS
    for n in range(size):
        term = command(Asset(f"term {n}", "Business Term", None, {}))
        yield term | {"relations": {"BusinessTermSynonymBusinessTerm:TARGET": [reference(f"term {n + 1}")]}}


def restated_out_of_order(size: int) -> Iterator[Command]:
    """The first has to wait for its domain, so each must find out whether a later one has spoken."""
    restated = (_TABLE | {"displayName": f"version {n % 2}"} for n in range(size))
    yield from chain([next(restated)], CONTAINERS, restated)


def _added(kind: str) -> Callable[[dict[str, Any]], int]:
    return lambda report: int(report["summary"][kind]["added"])


def _about_assets(report: dict[str, Any]) -> int:
    return int(report["commands"] - len(CONTAINERS))


def _blocked(report: dict[str, Any]) -> int:
    return sum(problem["count"] for problem in report["problems"] if problem["severity"] == "error")


def _all_blocked(report: dict[str, Any]) -> int:
    """A command with a slip of its own also counts under a failed command that it relates to."""
    return min(_blocked(report), _about_assets(report))


class Shape(NamedTuple):
    title: str
    commands: Callable[[int], Iterator[Command]]
    size: int
    """The smaller of the two."""
    outcome: Callable[[dict[str, Any]], int]
    """What a report counts once for each unit of size."""
    options: tuple[str, ...] = ()
    needs_warehouse: bool = False


SHAPES = [
    Shape("columns that name one table", columns_name_their_table, 12_500, _added("Relation")),
    Shape("one table that names its columns", table_names_its_columns, 12_500, _added("Relation")),
    Shape("nested communities, innermost first", communities_innermost_first, 5000, _added("Community")),
    Shape("one table restated, before its domain", restated_out_of_order, 12_500, _about_assets),
    Shape("misspelt targets, in a catalog of as many", misspelt_targets, 25_000, _blocked, needs_warehouse=True),
    Shape("misspelt fields", misspelt_fields, 25_000, _all_blocked),
    Shape("a chain of failures, `--continue-on-error`", chain_of_failures, 10_000, _blocked, ("--continue-on-error",)),
]


def run(bench: Workbench) -> Figures:
    costs, rows = Costs(), []
    slow_rounds = min(max(bench.slow_rounds, 1), bench.rounds)
    for database in bench.databases:
        for _ in range(bench.rounds):
            with bench.empty(database) as url:
                costs.add((database, "start"), counted(url, "sync", "shape", bench.warehouse(3), added=1))
        start = costs[database, "start"].seconds
        for shape in SHAPES:
            sizes = [bench.scaled(shape.size) * factor for factor in (1, STEP)]
            for size in sizes * slow_rounds:
                costs.add((database, shape.title, size), _measure(bench, database, shape, size))
            less, more = (costs[database, shape.title, size] for size in sizes)
            cells = [f"{size:,}: {seconds(cost)}" for size, cost in zip(sizes, (less, more), strict=True)]
            # Work that is small beside the start-up is lost in its noise.
            growth = (more.seconds - start) / max(less.seconds - start, start / 2)
            rows.append([database, shape.title, *cells, megabytes(more), at_most(growth, LIMIT)])
    headers = ["Database", "Input", "Smaller", f"{STEP} times as large", "Its memory", "Time grows (target)"]
    return Figures(f"{table(headers, rows)}\n\nRounds: {slow_rounds}.")


def _measure(bench: Workbench, database: str, shape: Shape, size: int) -> Cost:
    file = write_json(bench.folder / "shape.json", shape.commands(size))
    with bench.empty(database) as url:
        if shape.needs_warehouse:
            first_sync(url, bench.warehouse(size + len(CONTAINERS)), size + len(CONTAINERS))
        cost, report = job(
            url,
            "sync",
            "shape",
            file,
            *shape.options,
            exit_code=int(shape.outcome in (_blocked, _all_blocked)),
        )
    expect(shape.title, shape.outcome(report), size)
    return cost
