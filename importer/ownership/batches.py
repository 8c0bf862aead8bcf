"""The batches that a sync remembers: those of its running cycle, and those of the last one."""

from collections.abc import Iterable
from typing import Final

from pyroaring import BitMap64

from importer.spool import union
from importer.store.rows import Batch

OPEN: Final = "open"
REFUSED: Final = "refused"
"""Its cycle has ended, and is kept only so that `finalize --force` can still carry it out."""
UNDONE: Final = "undone"
"""It was undone while its cycle was open."""
FINALIZED: Final = "finalized"


def listed_by(batches: Iterable[Batch]) -> BitMap64:
    return union(BitMap64.deserialize(batch.listed) for batch in batches)
