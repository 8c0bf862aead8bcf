"""A feed of JSON Lines records against a sync of the same commands from a file."""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks import generate
from benchmarks.figures import at_most, megabytes, seconds, table, within
from benchmarks.processes import WrongResult
from benchmarks.workbench import Costs, Workbench, counted, expect
from importer import Catalog

_SLOWEST, _MOST_MEGABYTES = 2.5, 300
_ATTRIBUTES = {
    "Description": "notes",
    "Row Count": "rows",
    "Technical Data Type": "dataType",
    "Column Position": "position",
}


def _feed(mode: str) -> dict[str, object]:
    fields = {"name": "{id}", "displayName": "{label}", "type.name": "{kind}", "domain": generate.DOMAIN}
    fields |= {f"attributes.{name}": f"{{{column}}}" for name, column in _ATTRIBUTES.items()}
    fields[f"relations.{generate.TO_PARENT['Table']}"] = "{ref('asset', schema)}"
    fields[f"relations.{generate.TO_PARENT['Column']}"] = "{ref('asset', table)}"
    return {
        "feed": "warehouse",
        "system": "DWH",
        "source": {"type": "jsonl", "path": "records.jsonl"},
        "sync": {"mode": mode},
        "commands": generate.CONTAINERS,
        "targets": [{"name": "asset", "key": ["id"], "set": fields}],
    }


def _record(asset: generate.Asset) -> dict[str, object]:
    record: dict[str, object] = {"id": asset.name, "label": asset.display_name, "kind": asset.type}
    record |= {_ATTRIBUTES[name]: value for name, value in asset.attributes.items()}
    return record | ({"schema" if asset.type == "Table" else "table": asset.parent} if asset.parent else {})


def _commands(count: int) -> Iterator[generate.Command]:
    """Those that the feed gives."""
    for command in generate.commands(generate.assets(count + len(generate.CONTAINERS)), external=True):
        if command["resourceType"] == "Asset":
            for pair in (command["identifier"], *(targets[0] for targets in command.get("relations", {}).values())):
                pair["externalEntityId"] = f"asset:{pair['externalEntityId']}"
        yield command


def _write(folder: Path, count: int) -> dict[str, list[object]]:
    """The inputs, and each case's arguments."""
    with (folder / "records.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(_record(one)) + "\n" for one in generate.assets(count + len(generate.CONTAINERS)))
    cases: dict[str, list[object]] = {
        "commands from a file": ["sync", "warehouse", generate.write_json(folder / "commands.json", _commands(count))]
    }
    for mode in ("mirror", "upsert"):
        (folder / f"{mode}.yaml").write_text(json.dumps(_feed(mode)))
        cases[f"feed, {mode}"] = ["feed", "run", folder / f"{mode}.yaml"]
    return cases


def _contents(url: str) -> str:
    digest = hashlib.sha256()
    for command in Catalog(url).export():
        digest.update(json.dumps(command | {"lastSyncDate": None}).encode())
    return digest.hexdigest()


def run(bench: Workbench, database: str) -> str:
    contents = set()
    for arguments in _write(bench.folder, 500).values():
        with bench.empty(database) as url:
            counted(url, *arguments, added=500)
            contents.add(_contents(url))
    expect("the number of different catalogs that the cases give", len(contents), 1)

    cases, costs = _write(bench.folder, bench.size), Costs()
    for _ in range(bench.rounds):
        for case, arguments in cases.items():
            with bench.empty(database) as url:
                costs.add((case, "first"), counted(url, *arguments, added=bench.size))
                costs.add((case, "unchanged"), counted(url, *arguments, unchanged=bench.size))
    rows = []
    for night in ("first", "unchanged"):
        file, *feeds = cases
        base = costs[file, night]
        rows.append([f"{night}: {file}", seconds(base), "", megabytes(base)])
        for case in feeds:
            cost = costs[case, night]
            ratio = at_most(cost.seconds / base.seconds, _SLOWEST)
            rows.append([f"{night}: {case}", seconds(cost), ratio, within(cost, _MOST_MEGABYTES)])
    return table([f"{bench.size:,} records, {database}", "Time", "Against the file", "Memory"], rows)


@click.command(context_settings={"show_default": True})
@click.option("--size", default=1_000_000, type=click.IntRange(min=100), help="Records.")
@click.option("--rounds", default=1, type=click.IntRange(min=1))
@click.option("--database", default="SQLite", type=click.Choice(["SQLite", "PostgreSQL"], False))
def main(size: int, rounds: int, database: str) -> None:
    with Workbench(size, rounds, 0, [database]) as bench:
        try:
            print(run(bench, database))
        except WrongResult as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.feed")
