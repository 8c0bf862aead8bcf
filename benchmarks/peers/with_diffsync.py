"""diffsync: both sides are loaded and compared. It has no storage, so its models write their own rows."""

import sqlite3
import sys
from typing import Any, ClassVar

from diffsync import Adapter, DiffSyncModel
from diffsync.logging import enable_console_logging

from benchmarks.peers.records import KEYS, pages

_, source, destination = sys.argv
connection = sqlite3.connect(destination)


class Row(DiffSyncModel):
    @classmethod
    def create(cls, adapter: Adapter, ids: dict[str, Any], attrs: dict[str, Any]) -> Any:
        values = [(ids | attrs)[column] for column in cls._identifiers + cls._attributes]
        connection.execute(f"INSERT INTO {cls._modelname} VALUES ({','.join('?' * len(values))})", values)
        return super().create(adapter, ids, attrs)


class Asset(Row):
    _modelname, _identifiers, _attributes = "asset", KEYS["asset"], ("display_name", "type")
    domain: str
    name: str
    display_name: str
    type: str


class Attribute(Row):
    _modelname, _identifiers, _attributes = "attribute", KEYS["attribute"], ("value",)
    asset: str
    type: str
    value: str


class Relation(Row):
    _modelname, _identifiers = "relation", KEYS["relation"]
    source: str
    type: str
    target: str


class Side(Adapter):
    asset, attribute, relation = Asset, Attribute, Relation
    top_level: ClassVar = list(KEYS)


enable_console_logging(verbosity=0)
connection.executescript("PRAGMA journal_mode=WAL; PRAGMA cache_size=-65536")
stated, stored = Side(), Side()
for table, records in pages(source):
    for record in records:
        stated.add(getattr(Side, table)(**record))
for model in (Asset, Attribute, Relation):
    table, columns = model._modelname, model._identifiers + model._attributes
    connection.execute(
        f"CREATE TABLE IF NOT EXISTS {table} ({','.join(columns)}, PRIMARY KEY ({','.join(KEYS[table])}))"
    )
    for row in connection.execute(f"SELECT * FROM {table}"):
        stored.add(model(**dict(zip(columns, row, strict=True))))
stated.sync_to(stored)
connection.commit()
connection.close()
