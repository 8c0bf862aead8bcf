"""One page of a preview's diff, with only what is to be added, updated or removed."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

from importer.paging import Page, Window
from importer.report.change import ACTIONS, Action, Change
from importer.service.service import Service

_STEP = 1000


def of_preview(service: Service, id: str, action: Action, total: int, window: Window) -> Page[Change]:
    """Its changes are stored as one list, which is read only as far as this page."""
    wanted = (change for change in _stored(service, id) if change.action == action)
    stop = min(window.offset + window.limit, total)
    return Page(list(islice(wanted, window.offset, stop)) if window.offset < stop else [], total, window)


def model_entries_of_preview(service: Service, id: str, others: int) -> dict[str, int]:
    """How many there are of each action. They follow its `others` changes."""
    counts = Counter(change.action for change in _stored(service, id, start=others))
    return {action: counts[action] for action in ACTIONS}


def _stored(service: Service, id: str, start: int = 0) -> Iterator[Change]:
    for offset in count(start, _STEP):
        changes = service.jobs.outputs.read(id, "changes", Change, Window(offset, _STEP)).items
        if not changes:
            return
        yield from changes
