"""A change set in numbers."""

from collections import Counter
from functools import partial

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.kinds import KIND_NAMES, RESOURCE_KINDS
from importer.report.report import Summary
from importer.store import versions
from importer.store.rows import Mapping, Relation, Resource


def summarize(changes: ChangeSet, listed: list[BitMap64]) -> Summary:
    """`listed` has, by kind, the rows that commands stated: those that did not change count as unchanged."""
    counts, changed = Counter[tuple[int | None, str]](), BitMap64()
    for row in (Resource, Mapping, Relation):
        counts.update((change.kind, change.action) for change in changes.of(row, "updated", "removed"))
        changed |= changes.pks(row, "updated", "removed")
    count = partial(versions.count_written, changes.store, job=changes.job)  # in SQL: a first import has millions
    written = [*(count(Resource, kind=kind) for kind in RESOURCE_KINDS), count(Mapping), count(Relation)]
    return {
        name: {
            "added": written[kind] - counts[kind, "updated"],
            "updated": counts[kind, "updated"],
            "removed": counts[kind, "removed"],
            "unchanged": (listed[kind] - changed).range_cardinality(0, changes.store.first_pk),
        }
        for kind, name in enumerate(KIND_NAMES)
    }
