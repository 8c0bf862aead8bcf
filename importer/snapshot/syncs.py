"""Syncs, and what they have left for people to settle. A name that no sync has raises `InputError`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nsmallest
from itertools import count, islice
from typing import Any

from pyroaring import BitMap64

from importer.applier.operations.edits import EditedField, edits_of
from importer.kinds import KIND_NAMES, MAPPING, RELATION
from importer.ownership.state import OPEN, State, SyncSettings, listed_by, states
from importer.ownership.work import OthersWork
from importer.paging import Page, Window, alphabetical
from importer.snapshot.group import QueryGroup
from importer.snapshot.values import ResourceView
from importer.spool import chunked
from importer.store import jobs, lookups, queries
from importer.store.rows import Mapping, MissingBatch, Relation, Resource
from importer.sync.batches import Batches
from importer.sync.cycle import unknown_sync
from importer.sync.successors import likely_successor
from importer.views.namer import Namer
from importer.views.work import field_of, in_words, work_in_words

Data = dict[str, Any]
_ROWS: dict[int, type[Any]] = {MAPPING: Mapping, RELATION: Relation}


class Syncs(QueryGroup):
    def names(self) -> list[str]:
        return lookups.sync_names(self._store)

    def all(self) -> list[Data]:
        return list(map(self.describe, sorted(self._states)))

    def describe(self, name: str) -> Data:
        store, state = self._store, self._state(name)
        # A sync learns only at its next finalization that something was deleted by hand.
        owns = {
            noun: len(queries.existing(store, _ROWS.get(kind, Resource), state.owned & state.held[kind]))
            for kind, noun in enumerate(KIND_NAMES)
        }
        ends = (
            job
            for verb in ("sync", "finalize", "feed")
            for job in jobs.latest(store, len(self._undone) + 1, sync=name, verb=verb)
            if job.uuid not in self._undone
        )
        last, batches, settings = (
            max(ends, key=lambda job: job.number, default=None),
            Batches(store, name),
            state.settings,
        )
        cycle, is_spoiled = batches.with_status(OPEN), bool(batches.missing())
        open_cycle = {"batches": len(cycle), "listed": len(listed_by(cycle) & state.resources), "spoiled": is_spoiled}
        return {
            "id": name,
            "owns": owns,
            "missing": len(self._missing(name)),
            "settings": {"onMissing": settings.on_missing, "edits": settings.edits, "maxShare": settings.max_share},
            "lastCycle": last and last.to_dict(),
            "openCycle": open_cycle if cycle or is_spoiled else None,
        }

    def details(self, name: str, offset: int, limit: int | None) -> Data:
        """Its description, with a part of `kept` and of `edits` in their stored order."""
        stop = None if limit is None else offset + limit
        missing = chunked(islice(self._missing(name), offset, stop))
        return self.describe(name) | {
            "kept": [one for chunk in missing for one in self._describe_kept(name, chunk)],
            "edits": list(self._describe_edits(islice(self._edits(name), offset, stop))),
        }

    def settings(self, name: str, *, finalizing: bool = False) -> SyncSettings:
        """Those it would run with now: at first the defaults. A refused finalization leaves its own for the next."""
        state = self._states.get(name)
        return ((finalizing and state.refused_settings) or state.settings) if state else SyncSettings()

    def kept(self, name: str, window: Window) -> Page[Data]:
        """The resources that its source no longer lists, by name."""
        page = lookups.among(self._store, list(self._missing(name)), window)
        by_id = {one["id"]: one for one in self._describe_kept(name, [row.pk for row in page.items])}
        return page.with_items(by_id[row.uuid] for row in page.items)

    def edits(self, name: str, window: Window) -> Page[Data]:
        """Where the catalog differs from its source, by name. It reads all that the sync lists, and holds little."""
        counter = count()
        counted = (edit for edit, _ in zip(self._edits(name), counter, strict=False))
        first = nsmallest(window.offset + window.limit, counted, key=lambda edit: alphabetical(edit.resource.name))
        return Page(list(self._describe_edits(first[window.offset :])), next(counter), window)

    def keeping(self, resource: str) -> list[str]:
        """The syncs that keep a resource as missing."""
        row = self._row(resource)
        return sorted(name for name, state in self._states.items() if row and row.pk in state.absent)

    def likely_successor(self, asset: str) -> ResourceView | None:
        """What an asset that is kept as missing was probably renamed to."""
        row = self._row(asset)
        found = row and likely_successor(self._store, row, list(map(self._state, self.keeping(asset))))
        return self._resources([found])[0] if found else None

    @cached_property
    def _states(self) -> dict[str, State]:
        """A sync whose only batch failed has no state yet."""
        return {one.sync: State(0, one.sync, 0) for one in self._store.scan(MissingBatch)} | states(self._store)

    @cached_property
    def _undone(self) -> dict[str, str]:
        return jobs.undone_by(self._store)

    def _state(self, name: str) -> State:
        if name not in self._states:
            raise unknown_sync(name, list(self._states))
        return self._states[name]

    def _missing(self, name: str) -> BitMap64:
        state = self._state(name)
        return queries.existing(self._store, Resource, state.absent & state.resources)

    def _edits(self, name: str) -> Iterator[EditedField]:
        state = self._state(name)
        peers = [peer.author for peer in self._states.values() if peer.name != name]
        return edits_of(self._store, state.author, peers, state.resources - state.absent)

    def _describe_kept(self, name: str, pks: list[int]) -> Iterator[Data]:
        peers = [peer.author for peer in self._states.values() if peer.name != name]
        work = OthersWork(self._store, self._model, self._state(name).author, peers)
        for resource, label, parts in work_in_words(work, BitMap64(pks)):
            status = self._model[resource.status].name if resource.status else None
            yield _named(resource, label) | {"status": status, "work": parts}

    def _describe_edits(self, edits: Iterable[EditedField]) -> Iterator[Data]:
        namer = Namer(self._store, self._model)
        for resource, key, stated, present in edits:
            field = field_of(namer, resource.kind, key)
            source, catalog = (in_words(namer, resource.kind, values).get(field, []) for values in (stated, present))
            yield _named(resource, namer.label_of(resource.pk)) | {"field": field, "source": source, "catalog": catalog}


def _named(resource: Resource, label: str) -> Data:
    return {"id": resource.uuid, "resourceType": KIND_NAMES[resource.kind], "name": label}
