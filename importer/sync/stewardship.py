"""The `merge` and `revert-edits` jobs, with which people settle what a sync has left for them to decide."""

from pyroaring import BitMap64

from importer.applier.operations.asset_merge import AssetMerge
from importer.applier.operations.edits import edits_of, revert
from importer.errors import InputError
from importer.jobs.job import Job
from importer.kinds import ASSET
from importer.ownership.state import states
from importer.report.problem import Problem
from importer.report.wording import listing, quote
from importer.resolvers.selector import Selector
from importer.sync.cycle import unknown_sync
from importer.views.namer import Namer
from importer.views.work import field_of, in_words


def merge(job: Job, old: Selector, new: Selector) -> None:
    store, syncs, asset = job.store, states(job.store).values(), old.find(job.store)
    merging = AssetMerge(store, job.model, [state.author for state in syncs], asset, new.find(store))
    merging.run()
    for state in syncs:
        state.owned -= merging.relations
        state.save(store)
        if asset.pk in state.author.lists:
            message = f"sync {quote(state.name)} still lists the old asset; its values there have gone with it"
            job.warn("replaced", message)
    for field, values in in_words(Namer(store, job.model), ASSET, merging.left_behind).items():
        job.warn("replaced", f"the new asset keeps its own {field}; the old one's was {listing(map(quote, values))}")


def revert_edits(job: Job, sync: str, selector: Selector, field: str | None) -> None:
    store, known = job.store, states(job.store)
    if sync not in known:
        raise unknown_sync(sync, list(known))
    state, resource, namer = known[sync], selector.find(store), Namer(store, job.model)
    peers = [peer.author for peer in known.values() if peer.name != sync]
    edits = edits_of(store, state.author, peers, BitMap64([resource.pk]) & state.author.lists)
    if not (wanted := [edit for edit in edits if field in (None, field_of(namer, resource.kind, edit.key))]):
        where = f" in {quote(field)}" if field else ""
        raise InputError(Problem("not-found", f"{selector} does not differ{where} from what sync {quote(sync)} states"))
    revert(store, job.model, state.author, resource, wanted)
