"""Withdrawing what a sync stated before and its ending cycle did not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

from pyroaring import BitMap64

from importer.applier.operations import deletion, marks, withdrawal
from importer.changes.change_set import ChangeSet
from importer.commands.resource import CONTAINER
from importer.jobs.job import Job
from importer.kinds import ASSET, COMMUNITY, DOMAIN, MAPPING, RELATION
from importer.model import facts
from importer.model.builtin import builtins
from importer.ownership.claims import Claimed, under
from importer.ownership.state import State, SyncSettings
from importer.ownership.work import OthersWork, ends_of
from importer.spool import bitmap, chunked, union
from importer.store import jobs, queries
from importer.store.rows import Mapping, Relation, Resource
from importer.store.store import Store
from importer.sync import notices
from importer.sync.policy import DELETING, missing_status


class Finalization:
    """It withdraws without limits. The guard reads the change set afterwards, and may have it rolled back."""

    def __init__(self, job: Job, state: State, peers: Sequence[State], listed: BitMap64, missing: BitMap64) -> None:
        self._job, self._store, self._state, self._peers = job, job.store, state, peers
        ours = state.settings
        ranked = [peer for peer in peers if peer.settings.precedence != ours.precedence and ours.on_missing != "keep"]
        self._retracted = missing & (state.enriched | _assets_of(ranked))
        """Missing assets that it only enriches, or that a sync of another precedence lists. Only its values go."""
        self._outranked = _assets_of(peer for peer in ranked if peer.settings.precedence > ours.precedence)
        self._listed, self._missing = listed | self._retracted, missing
        self._authors = [peer.author for peer in peers]
        self._elsewhere = union(peer.author.lists - peer.enriched for peer in peers)
        self._withdrawable = (missing & state.owned) - self._elsewhere
        self._work = OthersWork(job.store, job.model, state.author, self._authors)
        self._kept = BitMap64()
        """Missing, and still tracked."""
        self.spared = BitMap64()
        """Those of them that stay for other people's work."""
        self.staying: dict[notices.Reason, BitMap64] = {}
        """The other missing resources that stay."""

    def run(self) -> None:
        store, state = self._store, self._state
        self._kept |= self._deleted_by_hand()
        self._withdraw_resources()
        self._withdraw_mappings()
        self._withdraw_relations()
        withdrawal.retract(store, state.author, self._authors, self._retracted)
        withdrawal.withdraw_values(store, self._job.model, state.author, self._authors, self._listed)
        released = self._missing - self._kept
        # Claims on a resource that stays are kept, for the day when the sync lists it again.
        resources = released & state.resources
        withdrawal.release_claims(store, state.author, resources - queries.existing(store, Resource, resources))
        state.release(released)
        state.absent = self._kept

    def _deleted_by_hand(self) -> BitMap64:
        """The missing resources that someone else deleted. The sync tracks them while an undo can restore them."""
        store, missing = self._store, self._missing & self._state.resources
        gone = missing - queries.existing(store, Resource, missing)
        versions = chain.from_iterable(store.fitting(gone, partial(store.find_past, Resource, "pk")))
        undoable = bitmap(resource.pk for resource, _ in versions)
        return undoable - ChangeSet.so_far(store).pks(Resource, "removed") if undoable else undoable

    def _withdraw_resources(self) -> None:
        store = self._store
        existing = queries.existing(store, Resource, self._missing & self._state.resources)
        existing -= BitMap64([seed.pk for seed in builtins().resources])
        missing = existing - self._retracted
        due = missing & self._withdrawable
        # A REMOVE can mark what the sync does not own.
        self.spared = (missing - due - self._elsewhere) & self._state.absent
        self.staying[notices.LISTED_ELSEWHERE] = (existing & self._elsewhere) - self._state.enriched - self._outranked
        self.staying[notices.NOT_OWNED] = missing - due - self._elsewhere - self.spared
        groups = self._by_setting(due)
        removing, purging = (groups.pop(on_missing, BitMap64()) for on_missing in DELETING)
        for on_missing, pks in groups.items():
            marked = self._mark(pks, missing_status(on_missing, self._job.model))
            self.staying[notices.by_setting(on_missing)] = pks - marked
        with_work = self._work.resources_with_work(removing)
        self._mark(with_work, self._job.model.obsolete_status)
        self.spared |= with_work
        self._kept |= (due | self.spared) - self._delete((removing | purging) - with_work)

    def _by_setting(self, resources: BitMap64) -> dict[str, BitMap64]:
        """By `on_missing`. For a resource that several syncs listed, that of its creator decides."""
        store, by_creator = self._store, defaultdict[str | None, BitMap64](BitMap64)
        for chunk in chunked(resources if self._peers else ()):
            created = store.pluck(Resource, "pk", chunk, "pk created_in")
            creators = jobs.syncs_of(store, {created_in for _, created_in in created})
            for pk, created_in in created:
                by_creator[creators.get(created_in)].add(pk)
        groups = defaultdict[str, BitMap64](BitMap64)
        for peer in self._peers:
            _group_by_setting(store, by_creator[peer.name], peer.settings, groups)
            resources = resources - by_creator[peer.name]
        _group_by_setting(store, resources, self._state.settings, groups)
        return groups

    def _mark(self, resources: BitMap64, status: int) -> BitMap64:
        assets = resources & self._state.held[ASSET] if status else BitMap64()
        marks.mark(self._store, assets, status)
        return assets

    def _delete(self, resources: BitMap64) -> BitMap64:
        """Returns those that were deleted: not the ones that are still needed, or have contents."""
        needed = self._still_needed(resources) | (resources & self._job.outcome.referred_to)
        needed |= self._stated_containers(
            resources - needed - BitMap64(deletion.not_empty(self._store, resources - needed))
        )
        self.staying[notices.NEEDED] = needed
        self.staying[notices.OCCUPIED] = occupied = BitMap64(deletion.not_empty(self._store, resources - needed))
        deletion.delete(self._store, self._job.model, leaving := resources - needed - occupied)
        return leaving

    def _still_needed(self, leaving: BitMap64) -> BitMap64:
        """Those that a listed relation, leg or mapping refers to, and that the next run would therefore miss."""
        store, listed = self._store, self._listed | self._elsewhere
        needed = ends_of(store, queries.relations_of(store, leaving) & listed)
        holders = queries.holders_of(store, leaving) & listed
        for author in (self._state.author, *self._authors):
            for claim in author.each_claim(store, author.lists & holders):
                needed.update(facts.assets_in(claim.stated))
        mappings = store.rows(Mapping, queries.mappings_of(store, leaving) & self._listed)
        needed.update([mapping.resource for mapping in mappings if mapping.resource])
        return needed & leaving

    def _stated_containers(self, leaving: BitMap64) -> BitMap64:
        """The containers that the source names for what someone has since moved out of them."""
        state, stated = self._state, BitMap64()
        containers = leaving & (state.held[COMMUNITY] | state.held[DOMAIN])
        for claim in state.author.each_claim(self._store, self._listed & state.resources if containers else ()):
            stated.update([claim.parent] if claim.parent else map(int, under(CONTAINER, Claimed.of(claim).stated)))
        return stated & containers

    def _withdraw_mappings(self) -> None:
        """A dropped Mapping command takes its mapping along, unless the resource has gone or is kept as missing."""
        dropped = BitMap64()
        for mapping in self._store.rows(Mapping, self._withdrawable & self._state.held[MAPPING]):
            if mapping.resource:
                stays = self._state.settings.on_missing == "keep" or mapping.resource in self._kept
                (self._kept if stays else dropped).add(mapping.pk)
        dropped -= self._work.mappings(dropped)
        deletion.delete_mappings(self._store, dropped)
        withdrawal.release_claims(self._store, self._state.author, dropped)

    def _withdraw_relations(self) -> None:
        """Only if an end is listed and neither is missing. The rest stay tracked, or would pass for people's work."""
        listed, dropped = self._listed, BitMap64()
        untouchable = self._kept | marks.marked(self._store)
        for relation in self._store.rows(Relation, self._withdrawable & self._state.held[RELATION]):
            ends = (relation.source, relation.target)
            goes = any(pk in listed for pk in ends) and not any(pk in untouchable for pk in ends)
            (dropped if goes else self._kept).add(relation.pk)
        deletion.delete_relations(self._store, dropped)


def _assets_of(syncs: Iterable[State]) -> BitMap64:
    """Those that they list, and do not just enrich."""
    return union(sync.held[ASSET] - sync.absent - sync.enriched for sync in syncs)


def _group_by_setting(store: Store, pks: BitMap64, settings: SyncSettings, groups: defaultdict[str, BitMap64]) -> None:
    rest = BitMap64(pks)
    for chunk in chunked(pks if settings.exceptions else ()):
        keys = [(pk, settings.system) for pk in chunk]
        for pk, entity in store.pluck(Mapping, "resource system", keys, "resource entity"):
            groups[settings.exceptions.get(entity.partition(":")[0], settings.on_missing)].add(pk)
            rest.remove(pk)
    if rest:
        groups[settings.on_missing] |= rest
