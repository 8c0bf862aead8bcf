"""The floor: parse the file with ijson and insert the bare rows, checking nothing. Usage: floor.py FILE DATABASE"""

import gc
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import ijson

Rows = list[tuple[Any, ...]]

# Indexed by name, by UUID and from both ends of a relation: the least that a catalog can be used with.
SCHEMA = """
CREATE TABLE asset (
    id INTEGER PRIMARY KEY, uuid TEXT UNIQUE, domain INTEGER, name TEXT, display_name TEXT, type TEXT,
    UNIQUE (domain, name)
);
CREATE TABLE attribute (asset INTEGER, type INTEGER, value TEXT, PRIMARY KEY (asset, type)) {clustered};
CREATE TABLE relation (source INTEGER, type INTEGER, target INTEGER, PRIMARY KEY (source, type, target)) {clustered};
CREATE INDEX relation_by_target ON relation (target, type);
"""


def chunks(path: str) -> Iterator[tuple[Rows, Rows, Rows]]:
    """The asset, attribute and relation rows of 2,000 commands at a time."""
    asset_ids: defaultdict[str, int] = defaultdict(count().__next__)
    type_ids: defaultdict[str, int] = defaultdict(count().__next__)
    with open(path, "rb") as file:  # noqa: PTH123 - the floor imports nothing that it can do without
        stream = (item for item in ijson.items(file, "item") if item["resourceType"] == "Asset")
        while items := list(islice(stream, 2000)):
            assets: Rows = []
            attributes: Rows = []
            relations: Rows = []
            for item in items:
                name = item["identifier"]["name"]
                asset = asset_ids[name]
                assets.append((asset, os.urandom(16).hex(), name, item.get("displayName", name), item["type"]["name"]))
                for key, values in item.get("attributes", {}).items():
                    attributes.append((asset, type_ids[key], values[0]["value"]))
                for ends in item.get("relations", {}).values():
                    for end in ends:
                        relations.append((asset, asset_ids[end["name"]]))
            yield assets, attributes, relations


def into_sqlite(path: str, database: str) -> None:
    import sqlite3

    connection = sqlite3.connect(database)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA cache_size=-65536")
    connection.executescript(SCHEMA.format(clustered="WITHOUT ROWID"))
    for assets, attributes, relations in chunks(path):
        connection.executemany("INSERT INTO asset VALUES (?, ?, 1, ?, ?, ?)", assets)
        connection.executemany("INSERT INTO attribute VALUES (?, ?, ?)", attributes)
        connection.executemany("INSERT INTO relation VALUES (?, 1, ?)", relations)
    connection.commit()
    connection.close()


def into_postgresql(path: str, url: str) -> None:
    import psycopg

    targets = ("asset (id, uuid, name, display_name, type)", "attribute", "relation (source, target)")
    with psycopg.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(SCHEMA.format(clustered=""))
        cursor.execute("ALTER TABLE asset ALTER domain SET DEFAULT 1; ALTER TABLE relation ALTER type SET DEFAULT 1")
        for chunk in chunks(path):
            for target, rows in zip(targets, chunk, strict=True):
                with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)


if __name__ == "__main__":
    gc.set_threshold(200_000)
    _, source, destination = sys.argv
    (into_postgresql if "://" in destination else into_sqlite)(source, destination)
