"""A job's net changes: what it wrote and then took back is no change."""

from collections import Counter

from pyroaring import BitMap64

from importer.kinds import KIND_NAMES, MAPPING, RELATION, RESOURCE_KINDS
from importer.report.report import Summary
from importer.store import tables, versions
from importer.store.rows import Mapping, Relation, Resource, Versioned, same
from importer.store.store import Store


def summarize(store: Store, listed: list[BitMap64]) -> Summary:
    """Drops the running job's idle writes from its history, and counts the rest. `listed` is by kind."""
    listed[RELATION] |= _restore_relations_added_back(store)
    updated, removed = Counter[int](), Counter[int]()
    changed = BitMap64()
    for row in tables.VERSIONS:
        for pairs in versions.changes(store, row, store.job, versions.replaced_by(store, row, store.job)):
            store.revert(row, [before.pk for before, after in pairs if before and same(before, after)])
            for before, after in pairs:
                if before and (kind := kind_of(before)) is not None and not same(before, after):
                    (updated if after else removed)[kind] += 1
                    changed.add(before.pk)
    written = [
        *(versions.count_written(store, tables.resource, kind=kind) for kind in RESOURCE_KINDS),
        versions.count_written(store, tables.mapping),
        versions.count_written(store, tables.relation),
    ]
    return {
        name: {
            "added": written[kind] - updated[kind],
            "updated": updated[kind],
            "removed": removed[kind],
            "unchanged": (listed[kind] - changed).range_cardinality(0, store.first_pk),
        }
        for kind, name in enumerate(KIND_NAMES)
    }


def kind_of(row: Versioned) -> int | None:
    """None for the catalog's own book-keeping."""
    return row.kind if isinstance(row, Resource) else {Mapping: MAPPING, Relation: RELATION}.get(type(row))


def _restore_relations_added_back(store: Store) -> BitMap64:
    """One file may drop a relation and the next state it again."""
    restored = BitMap64()
    for pairs in versions.changes(store, Relation, store.job, versions.replaced_by(store, Relation, store.job)):
        dropped = {(old.source, old.type, old.target): old.pk for old, new in pairs if old and not new}
        again = [row for row in store.find(Relation, "source type target", dropped) if row.pk >= store.first_pk]
        originals = [dropped[row.source, row.type, row.target] for row in again]
        store.delete(Relation, [row.pk for row in again])
        store.revert(Relation, originals)
        restored.update(originals)
    return restored
