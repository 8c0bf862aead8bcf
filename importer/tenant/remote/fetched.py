"""What has been read of a tenant. It is kept in a nameless temporary database, so that memory stays flat."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

from importer.kinds import COMPLEX_RELATION
from importer.spool import CHUNK_ITEMS, chunked_by_size
from importer.store.long_texts import SHORT
from importer.tenant import items
from importer.tenant.items import Fields, Item, TrackedItem

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -8192;
CREATE TABLE item (id TEXT PRIMARY KEY, kind INT, fields TEXT, place TEXT, is_merged INT DEFAULT 0);
CREATE TABLE value (id TEXT, key TEXT, value TEXT);
CREATE INDEX value_by_id ON value (id);
CREATE TABLE handle (id TEXT, key TEXT, handle TEXT);
"""
_AMONG = "IN (SELECT value FROM json_each(?))"

Ours = TypeVar("Ours", Item, TrackedItem)


class FetchedItems:
    """An item that was looked for and is not there is kept too, with no fields.

    Attributes, tags and owners come from other lists than their resource. They are joined to it when it is read back.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._long = Counter[str]()
        """By item, the size of its long texts."""

    def close(self) -> None:
        self._database.close()

    def put(self, found: Iterable[Item]) -> None:
        rows = [
            (id, kind, items.encode(fields), items.place(kind, fields) if fields and kind <= COMPLEX_RELATION else None)
            for id, kind, fields in found
        ]
        self._long.update({id: len(text) for id, _, text, _ in rows if len(text) > SHORT})
        self._database.executemany("REPLACE INTO item (id, kind, fields, place) VALUES (?, ?, ?, ?)", rows)

    def add_values(self, values: Iterable[tuple[str, str, str]]) -> None:
        """Each is a resource's id, a key and a value."""
        rows = list(values)
        for id, _, value in rows:
            if len(value) > SHORT:
                self._long[id] += len(value)
        self._database.executemany("INSERT INTO value VALUES (?, ?, ?)", rows)

    def drop_values(self, aspect: str, ids: Collection[str]) -> None:
        self._among(f"DELETE FROM value WHERE key GLOB '{aspect}*' AND id", ids)

    def add_handles(self, handles: Iterable[tuple[str, str, str]]) -> None:
        """Each is an item's id, a key, and the tenant's id by which that relation or responsibility is removed."""
        self._database.executemany("INSERT INTO handle VALUES (?, ?, ?)", handles)

    def handles(self, id: str, key: str = "") -> list[str]:
        """Several, if the tenant holds the same thing twice."""
        self._database.execute("CREATE INDEX IF NOT EXISTS handle_by_id ON handle (id, key)")
        rows = self._database.execute("SELECT DISTINCT handle FROM handle WHERE id = ? AND key = ?", (id, key))
        return [handle for (handle,) in rows]

    def get(self, ids: Collection[str]) -> dict[str, Item]:
        """Without their attributes, tags and owners."""
        rows = self._among("SELECT id, kind, fields FROM item WHERE id", ids)
        return {id: Item(id, kind, items.decode(fields)) for id, kind, fields in rows}

    def beside(self, chunk: Iterable[Ours]) -> Iterator[tuple[Ours, Fields | None]]:
        """Each with all that the tenant has of it; None if that has not been asked for."""
        for part in chunked_by_size(chunk, lambda one: self._long[one.id]):
            found = self._with_values([one.id for one in part])
            yield from ((one, found[one.id].fields if one.id in found else None) for one in part)

    def unasked(self, ids: Collection[str]) -> set[str]:
        """Those that have neither been found nor been looked for."""
        return set(ids).difference(id for (id,) in self._among("SELECT id FROM item WHERE id", ids))

    def at(self, places: Collection[str]) -> dict[str, list[str]]:
        """The ids of the resources in each of these places: see `items.place`."""
        self._database.execute("CREATE INDEX IF NOT EXISTS item_by_place ON item (place) WHERE place IS NOT NULL")
        found: dict[str, list[str]] = {}
        for place, id in sorted(self._among("SELECT place, id FROM item WHERE place IS NOT NULL AND place", places)):
            found.setdefault(place, []).append(id)
        return found

    def mark_as_merged(self, ids: Collection[str]) -> None:
        """`chunks` passes over these from now on."""
        self._among("UPDATE item SET is_merged = 1 WHERE id", ids)

    def chunks(self) -> Iterator[list[Item]]:
        """The items, in the order in which they were read."""
        query = f"SELECT rowid, id FROM item WHERE rowid > ? AND NOT is_merged LIMIT {CHUNK_ITEMS}"
        last = 0
        while rows := self._database.execute(query, [last]).fetchall():
            last = rows[-1][0]
            for ids in chunked_by_size((id for _, id in rows), self._long.__getitem__):
                yield list(map(self._with_values(ids).__getitem__, ids))

    def _with_values(self, ids: list[str]) -> dict[str, Item]:
        found = self.get(ids)
        resources = [id for id, kind, fields in found.values() if fields and kind < COMPLEX_RELATION]
        listed: dict[str, Fields] = {}
        for id, key, value in sorted(set(self._among("SELECT id, key, value FROM value WHERE id", resources))):
            listed.setdefault(id, {}).setdefault(key, []).append(value)
        for id, fields in listed.items():
            found[id].fields.update(fields)
        return found

    def _among(self, statement: str, keys: Collection[str]) -> list[Any]:
        """Run a statement that ends in a column's name, for the rows that have one of the keys there."""
        return self._database.execute(f"{statement} {_AMONG}", [json.dumps(list(keys))]).fetchall()
