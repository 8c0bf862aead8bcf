"""A command file as flat records for three tables, which is what the peers can take."""

import gc
from collections.abc import Iterator
from itertools import islice
from typing import Any

import ijson

Record = dict[str, Any]

KEYS = {"asset": ("domain", "name"), "attribute": ("asset", "type"), "relation": ("source", "type", "target")}


def pages(path: str) -> Iterator[tuple[str, list[Record]]]:
    """A table's name and some of its records."""
    gc.set_threshold(200_000)  # as the floor and importer do
    with open(path, "rb") as file:  # noqa: PTH123
        commands = (item for item in ijson.items(file, "item") if item["resourceType"] == "Asset")
        while chunk := list(islice(commands, 2000)):
            yield "asset", [_asset(command) for command in chunk]
            yield "attribute", [record for command in chunk for record in _attributes(command)]
            yield "relation", [record for command in chunk for record in _relations(command)]


def _asset(command: Record) -> Record:
    return {
        "domain": command["identifier"]["domain"]["name"],
        "name": command["identifier"]["name"],
        "display_name": command["displayName"],
        "type": command["type"]["name"],
    }


def _attributes(command: Record) -> Iterator[Record]:
    for kind, values in command["attributes"].items():
        yield {"asset": command["identifier"]["name"], "type": kind, "value": str(values[0]["value"])}


def _relations(command: Record) -> Iterator[Record]:
    for kind, targets in command.get("relations", {}).items():
        for target in targets:
            yield {"source": command["identifier"]["name"], "type": kind, "target": target["name"]}
