"""A seeded warehouse: tables of 20 columns, each asset with two or three attributes and a relation."""

import csv
import json
import random
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import click

Command = dict[str, Any]

COLUMNS_PER_TABLE = 20
COMMUNITY = {"name": "Data Platform"}
DOMAIN = {"name": "Warehouse", "community": COMMUNITY}
DOMAIN_TYPE = "Physical Data Dictionary"
CONTAINERS: list[Command] = [
    {"resourceType": "Community", "identifier": COMMUNITY},
    {"resourceType": "Domain", "identifier": DOMAIN, "type": {"name": DOMAIN_TYPE}},
]
TO_PARENT = {
    "Table": "00000000-0000-0000-0000-000000007043:SOURCE",
    "Column": "00000000-0000-0000-0000-000000007042:TARGET",
}

_ATTRIBUTES = ("Description", "Row Count", "Technical Data Type", "Column Position")
_DATA_TYPES = ("bigint", "boolean", "date", "numeric(12,2)", "text", "timestamp", "varchar(255)")
_NOUNS = ("account", "address", "campaign", "contract", "customer", "invoice", "order", "payment", "product", "refund")
_FACTS = ("amount", "code", "count", "created", "currency", "id", "name", "region", "status", "total", "updated")


class Asset(NamedTuple):
    name: str
    type: str
    parent: str | None
    attributes: dict[str, str | int]

    @property
    def display_name(self) -> str:
        return self.name.rpartition(".")[2]


def assets(commands: int, *, shuffled: bool = False, seed: int = 1, schema: str = "sales") -> Iterable[Asset]:
    """As many as make `commands` with the containers. Fewer are the start of more, and shuffling changes only order."""
    chosen = islice(_warehouse(random.Random(seed), schema), commands - len(CONTAINERS))
    if not shuffled:
        return chosen
    pile = list(chosen)
    random.Random(seed).shuffle(pile)
    return pile


def _warehouse(chance: random.Random, schema: str) -> Iterator[Asset]:
    yield Asset(schema, "Schema", None, {"Description": "Loaded every night."})
    for number in count(1):
        noun = chance.choice(_NOUNS)
        table = f"{schema}.{noun}_{number}"
        yield Asset(
            table, "Table", schema, {"Description": f"One row per {noun}.", "Row Count": chance.getrandbits(24)}
        )
        for position in range(1, COLUMNS_PER_TABLE + 1):
            fact = chance.choice(_FACTS)
            values: dict[str, str | int] = {
                "Technical Data Type": chance.choice(_DATA_TYPES),
                "Column Position": position,
            }
            if chance.random() < 0.5:
                values["Description"] = f"The {fact} of the {noun}, as the source system last reported it."
            yield Asset(f"{table}.{fact}_{position}", "Column", table, values)


def next_night(of: Iterable[Asset], *, seed: int = 1) -> Iterator[Asset]:
    """In each full hundred, one asset has changed, one column is new, and one has gone."""
    chance, rest = random.Random(seed), iter(of)
    while len(hundred := list(islice(rest, 100))) == 100:
        gone, copied = chance.sample([one for one in hundred if one.type == "Column"], 2)
        hundred.remove(gone)
        changed = chance.randrange(len(hundred))
        hundred[changed] = hundred[changed]._replace(attributes=hundred[changed].attributes | {"Description": "New."})
        hundred.insert(chance.randrange(len(hundred)), copied._replace(name=f"{copied.name}_new"))
        yield from hundred
    yield from hundred


def reference(name: str, external: bool = False) -> Command:
    return {"externalSystemId": "DWH", "externalEntityId": name} if external else {"name": name, "domain": DOMAIN}


def command(asset: Asset, external: bool = False) -> Command:
    result: Command = {"resourceType": "Asset", "identifier": reference(asset.name, external)}
    if external:
        result |= {"name": asset.name, "domain": DOMAIN}
    result |= {"displayName": asset.display_name, "type": {"name": asset.type}}
    result["attributes"] = {kind: [{"value": value}] for kind, value in asset.attributes.items()}
    if asset.parent:
        result["relations"] = {TO_PARENT[asset.type]: [reference(asset.parent, external)]}
    return result


def commands(of: Iterable[Asset], *, external: bool = False) -> Iterator[Command]:
    yield from CONTAINERS
    yield from (command(asset, external) for asset in of)


def write_json(path: Path, items: Iterable[Command]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        file.writelines(f"{',' if number else ''}\n{json.dumps(item)}" for number, item in enumerate(items))
        file.write("\n]\n")
    return path


def write_csv(path: Path, of: Iterable[Asset]) -> Path:
    """The same assets as `commands` gives by name, under headers that need no template."""
    relations = {"Table": "is part of [Schema] > Full Name", "Column": "is part of [Table] > Full Name"}
    home = {"Domain": DOMAIN["name"], "Community": COMMUNITY["name"], "Domain Type": DOMAIN_TYPE}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["Full Name", "Name", "Asset Type", *home, *_ATTRIBUTES, *relations.values()])
        writer.writeheader()
        for asset in of:
            names = {"Full Name": asset.name, "Name": asset.display_name, "Asset Type": asset.type}
            parent = {relations[asset.type]: asset.parent} if asset.parent else {}
            writer.writerow({**names, **home, **asset.attributes, **parent})
    return path


@click.command()
@click.argument("size", type=click.IntRange(min=len(CONTAINERS)))
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--external", is_flag=True, help="Identify assets by external id, not by name.")
@click.option("--shuffled", is_flag=True, help="Put the assets in random order.")
@click.option("--seed", default=1, show_default=True)
def main(size: int, path: Path, external: bool, shuffled: bool, seed: int) -> None:
    """Write SIZE commands to PATH, a .json or .csv file."""
    chosen = assets(size, shuffled=shuffled, seed=seed)
    if path.suffix != ".csv":
        write_json(path, commands(chosen, external=external))
    elif external:
        raise click.UsageError("a CSV file identifies its assets by name")
    else:
        write_csv(path, chosen)


if __name__ == "__main__":
    main()
