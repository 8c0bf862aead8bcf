"""A sync's batches: those that have succeeded, and those that started and are missing."""

from collections.abc import Iterable

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.ownership.state import FINALIZED, OPEN, REFUSED, UNDONE, serialized
from importer.store import jobs
from importer.store.rows import Batch, MissingBatch
from importer.store.store import Store


def announce_batch(store: Store, sync: str, batch: str) -> None:
    """Spoil the cycle until the batch succeeds. Committed first, this covers a batch that is killed, too."""
    is_done = any(job.is_kept for job in jobs.latest(store, uuid=batch))
    if not is_done and not list(store.scan(MissingBatch, sync=sync, batch=batch)):
        store.insert([MissingBatch(next(store.pks), sync, batch)])


class Batches:
    def __init__(self, store: Store, sync: str) -> None:
        self._store, self._sync = store, sync

    def with_status(self, *statuses: str) -> list[Batch]:
        return [batch for status in statuses for batch in self._store.scan(Batch, sync=self._sync, status=status)]

    def missing(self) -> list[MissingBatch]:
        return list(self._store.scan(MissingBatch, sync=self._sync))

    def add(self, listed: BitMap64) -> None:
        self._drop(self.with_status(REFUSED))
        self._store.insert([Batch(next(self._store.pks), self._sync, OPEN, serialized(listed))])

    def confirm(self, batch: str) -> None:
        """The batch has succeeded, so it is no longer missing. No history is kept, so an undo does not revive that."""
        announcements = [one.pk for one in self.missing() if one.batch == batch]
        self._store.delete(MissingBatch, announcements, keep_history=False)

    def relist(self, batches: Iterable[Batch], old: BitMap64, new: BitMap64) -> None:
        """Replace `old` with `new` in each of these batches that listed any of `old`."""
        listings = ((batch, BitMap64.deserialize(batch.listed)) for batch in batches)
        self._store.replace([replace(one, listed=serialized(pks - old | new)) for one, pks in listings if pks & old])

    def refuse(self) -> None:
        self._store.replace([replace(batch, status=REFUSED) for batch in self.with_status(OPEN)])
        self._drop(self.with_status(UNDONE))

    def finalize(self) -> None:
        self._drop(self.with_status(FINALIZED))
        self._store.replace([replace(batch, status=FINALIZED) for batch in self.with_status(OPEN, REFUSED)])

    def discard(self, *also: str) -> None:
        """End the running cycle, and forget it."""
        self._drop(self.with_status(OPEN, REFUSED, UNDONE, *also))
        self._store.delete(MissingBatch, [one.pk for one in self.missing()])

    def _drop(self, batches: list[Batch]) -> None:
        self._store.delete(Batch, [batch.pk for batch in batches])
