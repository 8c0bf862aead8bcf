"""What later jobs have done to a job's changes, and so what stands in the way of its undo."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pyroaring import BitMap64

from importer.changes.change_set import ChangeSet
from importer.store import queries, versions
from importer.store.rows import Mapping, Relation, Resource, Versioned, same


class LaterWork(NamedTuple):
    row: Versioned
    jobs: set[int]
    """The numbers of the later jobs that changed it."""


def drift(changes: ChangeSet, row: type[Versioned]) -> Iterator[LaterWork]:
    """The rows that are no longer as the job left them."""
    store, job = changes.store, changes.job
    revived = queries.existing(store, row, changes.pks(row, "removed"))
    for chunk in changes.within({row: versions.superseded(store, row, job) | revived}).chunks(row):
        current = store.get(row, [change.row.pk for change in chunk])
        drifted = [change.row for change in chunk if not same(current.get(change.row.pk), change.after)]
        jobs = defaultdict[int, set[int]](set, {pk: {now.job} for pk, now in current.items()})
        for version, until in store.find_past(row, "pk", [one.pk for one in drifted]):
            jobs[version.pk].add(until)
        yield from (LaterWork(one, {number for number in jobs[one.pk] if number > job}) for one in drifted)


def dependents(changes: ChangeSet) -> Iterator[LaterWork]:
    """The rows that the job did not change, and that have come to need a resource that it added."""
    store, added = changes.store, changes.pks(Resource, "added")
    needing: dict[type[Versioned], BitMap64] = {
        Resource: queries.children(store, added) | queries.holders_of(store, added),
        Relation: queries.relations_of(store, added),
        Mapping: queries.mappings_of(store, added),
    }
    for row, pks in needing.items():
        yield from (LaterWork(one, {one.job}) for one in store.rows(row, pks - changes.pks(row)))
