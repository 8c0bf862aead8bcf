"""Tags. One exists for as long as an asset has it."""

from collections.abc import Collection

from importer.model import facts
from importer.snapshot.values import ResourceView, Tag
from importer.spool import chunked
from importer.store import lookups
from importer.store.store import Store
from importer.views.ids import tag_ids


class Tags:
    """Counting a tag's assets reads them all. So the snapshots of one moment share the `counts` that they have made."""

    def __init__(self, store: Store, counts: dict[str, int]) -> None:
        self._store, self._counts = store, counts

    def all(self) -> list[Tag]:
        """By name."""
        counts = lookups.tag_counts(self._store)
        self._counts |= counts
        return self.named(sorted(counts))

    def of(self, asset: ResourceView) -> list[Tag]:
        return self.named(asset.facts.get(facts.TAGS, ()))

    def named(self, names: Collection[str]) -> list[Tag]:
        """One that is not in use has no assets."""
        for uncounted in chunked([name for name in names if name not in self._counts]):
            self._counts |= lookups.tag_counts(self._store, uncounted)
        return [Tag(id, name, self._counts.get(name, 0)) for name, id in tag_ids(self._store, names).items()]
