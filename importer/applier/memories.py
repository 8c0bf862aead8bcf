"""Undoing a job's part in what syncs and feeds remember. Later jobs' parts stay, so these rows never hold it up."""

from typing import Any

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.changes.change_set import RowChange
from importer.ownership import batches
from importer.ownership.reverting import reverted_claim, reverted_state
from importer.store.rows import Batch, Child, Claim, FeedState, Mark, MissingBatch, Sync, Versioned, same

MEMORIES: tuple[type[Versioned], ...] = (Sync, Claim, Batch, Mark, MissingBatch, FeedState, Child)


def undone(now: Versioned | None, change: RowChange[Any], restored_resources: BitMap64) -> Versioned | None:
    """A row as it would be without the change."""
    before, after = change
    if isinstance(now, Batch) and before is None and now.status == batches.OPEN:
        return replace(now, status=batches.UNDONE)  # its cycle has to know that it lacks a part
    if same(now, after) or (isinstance(change.row, Mark) and change.row.pk in restored_resources):
        return before
    if isinstance(now, Sync):
        return reverted_state(now, before, after)
    if isinstance(now, Claim):
        return reverted_claim(now, before, after)
    if isinstance(now, FeedState):  # so that the undone records are read again
        return replace(now, cursor=before.cursor if before else "{}")
    return now
