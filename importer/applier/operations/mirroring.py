"""Writing what a tenant holds. It has accepted all of that already, so only what must be unique here is checked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.applier.operations import deletion
from importer.applier.operations.model_changes import convert_values
from importer.kinds import COMMUNITY, COMPLEX_RELATION
from importer.model import facts
from importer.model.builtin import entry_rows
from importer.model.entry import Entry
from importer.model.model import Model
from importer.receipts.book import note_new_ids
from importer.spool import Spool, bitmap
from importer.store import queries, tables, tracking
from importer.store.rows import Mapping, Resource
from importer.store.store import Store


def put_entries(store: Store, model: Model, entries: Iterable[Entry]) -> dict[str, dict[str, int]]:
    """Store those that differ from `model`'s. Returns how many of each section were added and updated."""
    entries = [entry for entry in entries if entry != model.entries.get(entry.pk)]
    store.replace(entry_rows(entries))
    for entry in entries:
        if entry.pk in model.entries and entry.kind != model[entry.pk].kind:
            # A tenant keeps the values that a narrower list no longer allows.
            convert_values(store, replace(entry, allowed_values=None, is_integer=None))
    counts = Counter((entry.section, entry.pk in model.entries) for entry in entries)
    return {section: {"added": counts[section, False], "updated": counts[section, True]} for section, _ in counts}


def remove(store: Store, model: Model, resources: BitMap64, mappings: BitMap64, relations: BitMap64) -> None:
    deletion.delete_relations(store, relations)
    deletion.delete_mappings(store, mappings)
    deletion.delete(store, model, resources)


def name_scope(kind: int, parent: int) -> int:
    """Where a resource's name is unique. Domains with no community share a scope that is not the communities'."""
    return 0 if kind in (COMMUNITY, COMPLEX_RELATION) else parent or -1


def detached_if_parent_is_gone(store: Store, built_in: Resource) -> Resource:
    """A built-in container cannot be deleted, so it outlasts the community that it was in."""
    if not built_in.parent or store.find(Resource, "pk", [built_in.parent]):
        return built_in
    return replace(built_in, parent=0, scope=name_scope(built_in.kind, 0))


def overwrite(store: Store, row: type[Any], rows: Spool[Any]) -> list[Any]:
    """Add or replace rows, among which names may change hands. Returns those whose unique key another row has."""
    clashes: list[Any] = []
    store.delete(row, bitmap(one.pk for one in rows))
    for chunk in rows.chunks():
        store.on_chunk()
        if row is Mapping:  # one whose pair we have changed keeps its id, and the tenant's may come back beside it
            for twin in _clashing(store, row, chunk, ["uuid"]):
                twin.uuid = store.new_uuid(twin.pk)
        for index in tables.VERSIONS[row].current.indexes:
            if index.unique and (found := list(_clashing(store, row, chunk, index.columns.keys()))):
                clashes += found
                left_out = {one.pk for one in found}
                chunk = [one for one in chunk if one.pk not in left_out]
        store.insert(chunk)
        holders = (one for one in chunk if row is Resource and one.kind == COMPLEX_RELATION)
        queries.index_legs(store, {one.pk: facts.assets_in(one.facts) for one in holders})
    return clashes


def _clashing(store: Store, row: type[Any], rows: list[Any], columns: list[str]) -> Iterator[Any]:
    """The rows that equal a stored row, or an earlier one of them, in these columns."""
    key = attrgetter(*columns)
    rows = [one for one in rows if getattr(one, columns[0]) is not None]
    taken = set(map(key, store.find(row, " ".join(columns), list(map(key, rows)))))
    for one in rows:
        if key(one) in taken:
            yield one
        taken.add(key(one))


def give_ids(store: Store, row: type[Resource] | type[Mapping], ids: dict[int, str]) -> None:
    """The tenant's ids for the rows with these keys, as if they had always had them: their jobs can still be undone."""
    taken = {id for (id,) in store.pluck(row, "uuid", list(ids.values()), "uuid")}
    new = {pk: id for pk, id in ids.items() if id not in taken}
    tracking.rewrite_ids(store, row, new)
    if row is Resource:
        note_new_ids(store, BitMap64(new))
