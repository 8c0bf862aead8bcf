"""Undoing one job's changes to what syncs and feeds remember, while keeping those of later jobs."""

from typing import Any, TypeVar, cast

from msgspec.structs import astuple, replace
from pyroaring import BitMap64

from importer.changes.change_set import RowChange
from importer.ownership.claims import Claimed, Values
from importer.ownership.state import OPEN, UNDONE, State
from importer.store import supplements
from importer.store.rows import (
    Batch,
    Child,
    Claim,
    FeedState,
    Mark,
    Memo,
    MissingBatch,
    Supplement,
    Sync,
    Versioned,
    same,
)

Set = TypeVar("Set", Values, BitMap64)

BOOKKEEPING: tuple[type[Versioned], ...] = (Sync, Claim, Batch, Mark, MissingBatch, FeedState, Child, Memo, Supplement)
"""What syncs, feeds and edits remember. Later changes to these rows stay, and so never block an undo."""


def reverted_row(now: Versioned | None, change: RowChange[Any], restored_resources: BitMap64) -> Versioned | None:
    """A row as it would be without the change."""
    before, after = change
    if isinstance(now, Batch) and before is None and now.status == OPEN:
        return replace(now, status=UNDONE)  # its cycle has to know that it lacks a part
    if same(now, after) or (isinstance(change.row, Mark) and change.row.pk in restored_resources):
        return before
    if isinstance(change.row, Supplement):
        present, old, new = map(supplements.fields_of, (cast("Supplement | None", now), before, after))
        changed = (name for name in old | new if old.get(name) != new.get(name))
        return supplements.row_of(change.row.pk, present | {name: old.get(name) for name in changed})
    if isinstance(now, Sync):
        return _reverted_state(now, before, after)
    if isinstance(now, Claim):
        return reverted_claim(now, before, after)
    if isinstance(now, FeedState):  # so that the undone records are read again
        return replace(now, cursor=before.cursor if before else "{}")
    return now


def reverted(now: Set, before: Set, after: Set) -> Set:
    """Without what the job added, and with what it removed."""
    return (now - (after - before)) | (before - after)


def reverted_claim(now: Claim, before: Claim | None, after: Claim | None) -> Claim:
    versions = zip(*map(Claimed.of, (now, before, after)), strict=True)
    return Claimed(*(reverted(*values) for values in versions)).row(now.pk)


def _reverted_state(now: Sync, before: Sync | None, after: Sync | None) -> Sync:
    current = State.of(now)
    old, new = (State.of(row) if row else State(current.pk, current.name, current.slot) for row in (before, after))
    state = State(*map(_reverted_field, astuple(current), astuple(old), astuple(new)))
    state.renamed_as_of = min(current.renamed_as_of, old.renamed_as_of)
    if before is None:  # the later jobs ran under these settings too
        state.settings = current.settings
    return state.row()


def _reverted_field(now: Any, before: Any, after: Any) -> Any:
    if isinstance(now, BitMap64):
        return reverted(now, before, after)
    if isinstance(now, list) and now and isinstance(now[0], BitMap64):
        return list(map(reverted, now, before, after))
    if isinstance(now, list):
        kept = [item for item in now if item in before or item not in after]
        return kept + [item for item in before if item not in after and item not in now]
    return before if now == after else now
