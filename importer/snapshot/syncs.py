"""Syncs, and what they have left for people to settle. A name that no sync has raises `InputError`."""

from collections.abc import Iterable
from heapq import nsmallest
from itertools import count

from pyroaring import BitMap64

from importer.ownership.state import Settings, states
from importer.paging import Page, Window, alphabetical
from importer.snapshot.group import QueryGroup
from importer.snapshot.values import ResourceView
from importer.store import lookups
from importer.sync import overview
from importer.sync.overview import Data, SyncView


def _choices(settings: Settings) -> dict[str, str]:
    return {"on_missing": settings.on_missing, "edits": settings.edits}


DEFAULT_SETTINGS = _choices(Settings())


class Syncs(QueryGroup):
    def names(self) -> list[str]:
        return lookups.sync_names(self._store)

    def all(self) -> list[Data]:
        return overview.overview(self._store)

    def describe(self, name: str) -> Data:
        return SyncView(self._store, self._model, name).describe()

    def details(self, name: str, offset: int, limit: int | None) -> Data:
        """Its description, with a part of `kept` and of `edits` in their stored order."""
        return overview.details(self._store, self._model, name, offset, limit)

    def settings(self, names: Iterable[str], *, finalizing: bool = False) -> dict[str, dict[str, str]]:
        """What each would run with now; an unknown name has the defaults. A refused finalization leaves its own."""
        known = {
            name: (finalizing and one.refused_settings) or one.settings for name, one in states(self._store).items()
        }
        return {name: _choices(known.get(name, Settings())) for name in names}

    def kept(self, name: str, window: Window) -> Page[Data]:
        """The resources that its source no longer lists, by name."""
        sync = SyncView(self._store, self._model, name)
        page = lookups.among(self._store, list(sync.missing()), window)
        by_id = {one["id"]: one for one in sync.kept(BitMap64(row.pk for row in page.items))}
        return page.with_items(by_id[row.uuid] for row in page.items)

    def edits(self, name: str, window: Window) -> Page[Data]:
        """Where the catalog differs from its source, by name. It reads all that the sync lists, and holds little."""
        sync, counter = SyncView(self._store, self._model, name), count()
        counted = (edit for edit, _ in zip(sync.edits(), counter, strict=False))
        first = nsmallest(window.offset + window.limit, counted, key=lambda edit: alphabetical(edit.resource.name))
        return Page(list(sync.in_words(first[window.offset :])), next(counter), window)

    def keeping(self, resource: str) -> list[str]:
        """The syncs that keep a resource as missing."""
        row = self._row(resource)
        return [state.name for state in overview.keepers(self._store, row.pk)] if row else []

    def likely_successor(self, asset: str) -> ResourceView | None:
        """What an asset that is kept as missing was probably renamed to."""
        row = self._row(asset)
        found = row and overview.likely_successor(self._store, row)
        return self._resources([found])[0] if found else None
