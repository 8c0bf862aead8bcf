"""Reading tags. A tag exists for as long as an asset has it."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from importer.model import facts
from importer.report.record import JobRecord
from importer.snapshot.values import ResourceView, Tag
from importer.store import jobs, lookups
from importer.store.store import Store
from importer.views.ids import tag_ids


class TagCounter:
    """Counts each tag's assets. The first count reads them all, and later ones only what jobs have changed since."""

    def __init__(self) -> None:
        self._last: tuple[JobRecord | None, Counter[str]] = None, Counter()

    def counts(self, store: Store) -> Counter[str]:
        (counted, counts), latest = self._last, next(iter(jobs.latest(store, 1)), None)
        if counted and latest and self._has_history_since(store, counted):
            counts = lookups.tag_counts_after(store, counts, counted.number + 1, latest.number)
        else:
            counts = lookups.tag_counts(store)
        self._last = latest, counts
        return counts

    @staticmethod
    def _has_history_since(store: Store, job: JobRecord) -> bool:
        """Not if the snapshot is older than the job, or of a restored catalog. Pruning takes the oldest jobs first."""
        found = jobs.numbered(store, [job.number, job.number + 1])
        return job.uuid in (one.uuid for one in found) and not any(one.pruned for one in found if one.uuid != job.uuid)


class Tags:
    def __init__(self, store: Store, counter: TagCounter) -> None:
        self._store, self._counter = store, counter

    @cached_property
    def _counts(self) -> Counter[str]:
        return self._counter.counts(self._store)

    def all(self) -> list[Tag]:
        """All tags, sorted by name."""
        return self.named(sorted(self._counts))

    def of(self, asset: ResourceView) -> list[Tag]:
        return self.named(asset.facts.get(facts.TAGS, ()))

    def named(self, names: Collection[str]) -> list[Tag]:
        """The tags with these names. An unused name gives a tag with no assets."""
        return [Tag(id, name, self._counts[name]) for name, id in tag_ids(self._store, names).items()]
