"""A change set in numbers."""

from collections import Counter
from functools import partial

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.kinds import KIND_NAMES, MAPPING, RELATION, RESOURCE_KINDS
from importer.report.report import Summary
from importer.spool import chunked
from importer.store import versions
from importer.store.rows import Mapping, Relation, Resource


def summarize(changes: ChangeSet, listed: list[BitMap64]) -> Summary:
    """Of the running job, once its no-op writes are dropped.

    `listed` has, by kind, the rows that commands stated: those that did not change count as unchanged.
    """
    changed = {row: changes.pks(row, "updated", "removed") for row in (Resource, Mapping, Relation)}
    updated = Counter({MAPPING: len(changes.pks(Mapping, "updated")), RELATION: len(changes.pks(Relation, "updated"))})
    for chunk in chunked(changes.pks(Resource, "updated")):
        updated.update(kind for (kind,) in changes.store.pluck(Resource, "pk", chunk, "kind"))
    replaced = Counter(versions.count_replaced_resources(changes.store, changes.job) if changed[Resource] else {})
    replaced.update({MAPPING: len(changed[Mapping]), RELATION: len(changed[Relation])})
    count = partial(versions.count_written, changes.store, job=changes.job)  # in SQL: a first import has millions
    written = [*(count(Resource, kind=kind) for kind in RESOURCE_KINDS), count(Mapping), count(Relation)]
    return {
        name: {
            "added": written[kind] - updated[kind],
            "updated": updated[kind],
            "removed": replaced[kind] - updated[kind],
            "unchanged": listed[kind].difference(*changed.values()).range_cardinality(0, changes.store.first_pk),
        }
        for kind, name in enumerate(KIND_NAMES)
    }
