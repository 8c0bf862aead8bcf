"""Syncs, as `importer syncs` and the pages show them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pyroaring import BitMap64

from importer.applier.operations.edits import Edit, edits_of
from importer.jobs.records import describe_job, undone_by
from importer.kinds import KIND_NAMES, MAPPING, RELATION
from importer.model.model import Model
from importer.ownership.batches import OPEN, listed_by
from importer.ownership.state import State, states
from importer.ownership.work import OthersWork
from importer.spool import chunked
from importer.store import jobs, queries
from importer.store.rows import Mapping, Mark, MissingBatch, Relation, Resource
from importer.store.store import Store
from importer.sync.batches import Batches
from importer.sync.cycle import unknown_sync
from importer.sync.successors import successors
from importer.views.namer import Namer
from importer.views.work import field_of, in_words, work_in_words

Data = dict[str, Any]


def overview(store: Store) -> list[Data]:
    undone = undone_by(store)
    return [_describe(store, state, undone) for _, state in sorted(_all(store).items())]


def details(store: Store, model: Model, name: str, offset: int, limit: int | None) -> Data:
    """With a part of each of two lists: the missing resources that it keeps, and where the catalog differs."""
    sync, stop = SyncView(store, model, name), None if limit is None else offset + limit
    return sync.describe() | {
        "kept": [one for chunk in chunked(islice(sync.missing(), offset, stop)) for one in sync.kept(BitMap64(chunk))],
        "edits": list(sync.in_words(islice(sync.edits(), offset, stop))),
    }


class SyncView:
    """One sync, and what it has left for people to settle."""

    def __init__(self, store: Store, model: Model, name: str) -> None:
        known = _all(store)
        if name not in known:
            raise unknown_sync(name, list(known))
        self._store, self._model, self._state = store, model, known.pop(name)
        self._peers = known.values()

    def describe(self) -> Data:
        return _describe(self._store, self._state, undone_by(self._store))

    def missing(self) -> BitMap64:
        return _missing(self._store, self._state)

    def kept(self, missing: BitMap64) -> Iterator[Data]:
        work = OthersWork(self._store, self._model, self._state.author, [peer.author for peer in self._peers])
        for resource, label, parts in work_in_words(work, missing):
            status = self._model[resource.status].name if resource.status else None
            yield _named(resource, label) | {"status": status, "work": parts}

    def edits(self) -> Iterator[Edit]:
        return edits_of(self._store, self._state.author, self._state.resources - self._state.absent)

    def in_words(self, edits: Iterable[Edit]) -> Iterator[Data]:
        namer = Namer(self._store, self._model)
        for resource, key, stated, present in edits:
            field = field_of(namer, resource.kind, key)
            source, catalog = (in_words(namer, resource.kind, values).get(field, []) for values in (stated, present))
            yield _named(resource, namer.label_of(resource.pk)) | {"field": field, "source": source, "catalog": catalog}


def keepers(store: Store, pk: int) -> list[State]:
    """The syncs that keep a resource as missing."""
    return [state for _, state in sorted(states(store).items()) if pk in state.absent]


def likely_successor(store: Store, asset: Resource) -> Resource | None:
    """Of an asset that is kept as missing: among those that came in the cycle in which it went, or since."""
    marks = store.find(Mark, "pk", [asset.pk])
    for state in keepers(store, asset.pk):
        last_listed = jobs.last_cycle_before(store, state.name, marks[0].job) if marks else 0
        newcomers = queries.created_beside(store, asset, max(last_listed, asset.created_in)) & state.author.lists
        gone_too = {mark.pk for mark in store.scan(Mark, job=marks[0].job)} if marks else state.absent
        if found := successors(store, BitMap64(gone_too) & state.absent, newcomers).get(asset.pk):
            return found
    return None


def _all(store: Store) -> dict[str, State]:
    """A sync whose only batch failed has no state yet."""
    return {one.sync: State(0, one.sync, 0) for one in store.scan(MissingBatch)} | states(store)


def _describe(store: Store, state: State, undone: dict[str, str]) -> Data:
    ends = (
        job
        for verb in ("sync", "finalize", "feed")
        for job in jobs.latest(store, len(undone) + 1, sync=state.name, verb=verb)
        if job.uuid not in undone
    )
    last = max(ends, key=lambda job: job.number, default=None)
    batches = Batches(store, state.name)
    cycle, is_spoiled = batches.with_status(OPEN), bool(batches.missing())
    open_cycle = {"batches": len(cycle), "listed": len(listed_by(cycle) & state.resources), "spoiled": is_spoiled}
    settings = state.settings
    return {
        "id": state.name,
        "owns": {name: _count(store, kind, state.owned & state.held[kind]) for kind, name in enumerate(KIND_NAMES)},
        "missing": len(_missing(store, state)),
        "settings": {"onMissing": settings.on_missing, "edits": settings.edits, "maxShare": settings.max_share},
        "lastCycle": last and describe_job(last),
        "openCycle": open_cycle if cycle or is_spoiled else None,
    }


def _count(store: Store, kind: int, pks: BitMap64) -> int:
    """A sync learns only at its next finalization that something was deleted by hand."""
    return len(queries.existing(store, Mapping if kind == MAPPING else Relation if kind == RELATION else Resource, pks))


def _missing(store: Store, state: State) -> BitMap64:
    return queries.existing(store, Resource, state.absent & state.resources)


def _named(resource: Resource, label: str) -> Data:
    return {"id": resource.uuid, "resourceType": KIND_NAMES[resource.kind], "name": label}
