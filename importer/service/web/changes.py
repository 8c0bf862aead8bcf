"""One page of a job's diff: all of it, or only what was added, updated or removed."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

from importer.changes.change_set import ChangeSet
from importer.report.change import ACTIONS, Action, Change
from importer.service.service import Service
from importer.service.web.paging import Paged
from importer.store import rows
from importer.store.lookups import Window
from importer.views.diff import described

_STEP = 1000


def of_preview(service: Service, id: str, action: Action, total: int, window: Window) -> Paged[Change]:
    """Its changes are stored as one list, which is read only as far as this page."""
    wanted = (change for change in _stored(service, id) if change.action == action)
    stop = min(window.offset + window.limit, total)
    return Paged(list(islice(wanted, window.offset, stop)) if window.offset < stop else [], total, window)


def model_entries_of_preview(service: Service, id: str, others: int) -> dict[str, int]:
    """How many there are of each action. They follow its `others` changes."""
    counts = Counter(change.action for change in _stored(service, id, start=others))
    return {action: counts[action] for action in ACTIONS}


def _stored(service: Service, id: str, start: int = 0) -> Iterator[Change]:
    for offset in count(start, _STEP):
        changes = service.jobs.outputs.read(id, "changes", Change, offset, _STEP).items
        if not changes:
            return
        yield from changes


def of_history(service: Service, job: rows.JobRecord, action: Action, window: Window) -> Paged[Change]:
    with service.catalog.database.read() as store:
        total, page = ChangeSet(store, job.number).page(window.offset, window.limit, action)
        return Paged(list(described(page)), total, window)
