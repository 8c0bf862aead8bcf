"""What the parts share: generated files, empty databases, and the programs under test with their results checked."""

import json
import shutil
import sqlite3
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks import generate
from benchmarks.processes import Cost, WrongResult, measure, typical
from tests import postgres

FULL_SIZE = 200_000
Program = Sequence[object]

IMPORTER = Path(sys.executable).with_name("importer")


class Workbench(ExitStack):
    def __init__(self, size: int, rounds: int, slow_rounds: int, databases: Sequence[str]) -> None:
        super().__init__()
        self.size, self.rounds, self.slow_rounds, self.databases = size, rounds, slow_rounds, databases
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="importer-bench")))

    def scaled(self, at_full_size: int) -> int:
        return max(at_full_size * self.size // FULL_SIZE, 20)

    def warehouse(self, size: int, *, shuffled: bool = False, external: bool = False, csv: bool = False) -> Path:
        path = self.folder / f"{size}{'-shuffled' * shuffled}{'-external' * external}.{'csv' if csv else 'json'}"
        if path.exists():
            return path
        assets = generate.assets(size, shuffled=shuffled)
        if csv:
            return generate.write_csv(path, assets)
        return generate.write_json(path, generate.commands(assets, external=external))

    def next_night(self, size: int) -> Path:
        path = self.folder / f"{size}-next-night.json"
        changed = generate.next_night(generate.assets(size))
        return path if path.exists() else generate.write_json(path, generate.commands(changed))

    @cached_property
    def server(self) -> postgres.Server:
        return self.enter_context(postgres.running(durable=True))

    @contextmanager
    def empty(self, database: str) -> Iterator[str]:
        """The address of a new database, which is gone after the block."""
        if database == "SQLite":
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            yield str(folder / "catalog.db")
            shutil.rmtree(folder)
        else:
            name = self.server.create()
            yield self.server.url(name)
            self.server.drop(name)  # forces a checkpoint, so the next run starts without one pending


class Costs:
    """The rounds of each case."""

    def __init__(self) -> None:
        self.rounds: defaultdict[tuple[object, ...], list[Cost]] = defaultdict(list)

    def add(self, case: tuple[object, ...], cost: Cost) -> None:
        self.rounds[case].append(cost)
        print(f"{cost.seconds:8.2f} s {cost.megabytes:6.0f} MB  {', '.join(map(str, case))}", file=sys.stderr)

    def __getitem__(self, case: tuple[object, ...]) -> Cost:
        return typical(self.rounds[case])


def job(
    url: str, *arguments: object, exit_code: int = 0, program: Program = (IMPORTER,)
) -> tuple[Cost, dict[str, Any]]:
    cost, printed = measure([*program, "--db", url, *arguments, "--json"], exit_code)
    return cost, json.loads(printed)


def counted(url: str, *arguments: object, program: Program = (IMPORTER,), **assets: int) -> Cost:
    """A job that has to report these counts of assets."""
    cost, report = job(url, *arguments, program=program)
    expect(f"the assets of {arguments}", {key: report["summary"]["Asset"][key] for key in assets}, assets)
    return cost


def first_sync(url: str, file: Path, size: int, program: Program = (IMPORTER,)) -> Cost:
    assets = size - len(generate.CONTAINERS)
    cost, report = job(url, "sync", "warehouse", file, program=program)
    added = [report["summary"][kind]["added"] for kind in ("Asset", "Relation")]
    expect(f"the assets and relations from {file.name}", added, [assets, assets - 1])
    return cost


def unchanged_sync(url: str, file: Path, size: int, program: Program = (IMPORTER,)) -> Cost:
    return counted(url, "sync", "warehouse", file, program=program, unchanged=size - len(generate.CONTAINERS))


def changed_sync(url: str, next_night: Path, size: int, program: Program = (IMPORTER,)) -> Cost:
    each = (size - len(generate.CONTAINERS)) // 100
    return counted(url, "sync", "warehouse", next_night, program=program, added=each, updated=each, removed=each)


def bare_load(module: str, url: str, file: Path, size: int, python: Path | str = sys.executable) -> Cost:
    """The floor or a peer, which has to leave every row in its three tables."""
    cost, _ = measure([python, "-m", module, file, url])
    assets = list(generate.assets(size))
    wanted = [len(assets), sum(len(asset.attributes) for asset in assets), len(assets) - 1]
    with closing(_connect(url)) as connection:
        tables = ("asset", "attribute", "relation")
        found = [connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]
    expect(f"the rows that {module} wrote", found, wanted)
    return cost


def _connect(url: str) -> Any:
    if "://" not in url:
        return sqlite3.connect(url)
    import psycopg

    return psycopg.connect(url)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"{what}: expected {wanted}, found {found}")
