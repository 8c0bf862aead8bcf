"""One page of a job's diff: all of it, or only what was added, updated or removed."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Literal

from pyroaring import BitMap64

from importer.report.change import Change
from importer.service.service import Service
from importer.service.web.paging import Paged
from importer.store import rows, versions
from importer.store.lookups import Window
from importer.views.diff import changes_of, model_with_past

Action = Literal["added", "updated", "removed"]

_STEP = 1000


def of_preview(service: Service, id: str, action: Action, total: int, window: Window) -> Paged[Change]:
    """Its changes are stored as one list, which is read only as far as this page."""
    wanted = (change for change in _stored(service, id) if change.action == action)
    stop = min(window.offset + window.limit, total)
    return Paged(list(islice(wanted, window.offset, stop)) if window.offset < stop else [], total, window)


def _stored(service: Service, id: str) -> Iterator[Change]:
    for offset in count(0, _STEP):
        changes = service.jobs.outputs.read(id, "changes", Change, offset, _STEP).items
        if not changes:
            return
        yield from changes


def of_history(service: Service, job: rows.Job, action: Action, window: Window) -> Paged[Change]:
    with service.catalog.database.read() as store:
        total, only = 0, dict[type, BitMap64]()
        for row in (rows.Resource, rows.Relation, rows.Mapping):
            before, after = versions.replaced_by(store, row, job.number), versions.written_by(store, row, job.number)
            pks = {"added": after - before, "updated": after & before, "removed": before - after}[action]
            start = window.offset - total
            only[row] = BitMap64(islice(pks, max(start, 0), max(start + window.limit, 0)))
            total += len(pks)
        return Paged(list(changes_of(store, model_with_past(store), job.number, only)), total, window)
