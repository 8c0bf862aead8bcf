"""What Collibra's Core API keeps about a resource or relation, and no command can state. Imports write none of it.

A supplement is a JSON object under its row's `pk`. It outlives that row, so an undone removal finds it again.
Under the key of an attribute type's facts, it has the ids that attributes kept when their values changed.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, Final

import msgspec

from importer.store.rows import Supplement
from importer.store.store import Store

Fields = dict[str, Any]

EXCLUDED: Final = "excludedFromAutoHyperlinking"
DATES: Final = ("startingDate", "endingDate")
ORIGIN: Final = "origin"
"""Of a relation that has been given another end: the `pk` of the row whose id it keeps."""
SUCCESSOR: Final = "successor"
"""Of that first row: the `pk` of the one that has its id now."""
TAGS: Final = 0
"""The `pk` of the supplement that has the ids of renamed tags, by name."""


def fields_of(row: Supplement | None) -> Fields:
    return msgspec.json.decode(row.fields, type=Fields) if row else {}


def row_of(pk: int, fields: Fields) -> Supplement | None:
    """Without the fields that are None; and no row, if that leaves none."""
    present = {name: value for name, value in fields.items() if value is not None}
    return Supplement(pk, msgspec.json.encode(present, order="sorted").decode()) if present else None


def load(store: Store, pks: Collection[int]) -> defaultdict[int, Fields]:
    return defaultdict(dict, {row.pk: fields_of(row) for row in store.find(Supplement, "pk", pks)})


def update(store: Store, changes: Mapping[int, Fields]) -> None:
    """By `pk`, the fields to set. None removes one."""
    stored = load(store, changes)
    rows = {pk: row_of(pk, stored[pk] | fields) for pk, fields in changes.items()}
    changed = {pk: row for pk, row in rows.items() if fields_of(row) != stored[pk]}
    store.delete(Supplement, changed)
    store.insert([row for row in changed.values() if row])


def copy_dates(store: Store, originals: Mapping[int, int]) -> None:
    """Gives each relation the dates of its original, both by `pk`. One that has a date of its own is left alone."""
    stored = load(store, {*originals, *originals.values()})
    dated = {pk for pk, fields in stored.items() if not fields.keys().isdisjoint(DATES)}
    undated = {pk: stored[original] for pk, original in originals.items() if original in dated and pk not in dated}
    update(store, {pk: {name: fields.get(name) for name in DATES} for pk, fields in undated.items()})
