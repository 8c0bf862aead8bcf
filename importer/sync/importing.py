"""Applying a sync's commands, and remembering what they listed."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from pyroaring import BitMap64

from importer.applier.operations import marks, takeovers
from importer.applier.options import Options, ThreeWay
from importer.commands.command import Reading, ResourceCommand
from importer.commands.pipeline import chunks_of
from importer.errors import InputError
from importer.jobs.job import Job
from importer.kinds import ASSET, MAPPING, RELATION
from importer.ownership.aliases import find_aliases
from importer.ownership.state import OPEN, State, Takeover, listed_by
from importer.readers.folder import JobInput
from importer.report.problem import Problem
from importer.report.wording import quote
from importer.resolvers.aliases import Aliases
from importer.spool import below, union
from importer.store import versions
from importer.store.rows import Mapping, Resource
from importer.sync.batches import Batches
from importer.sync.policy import DELETING, Policy, missing_status
from importer.sync.skipping import open_receipts
from importer.sync.upsert import Upsert


@dataclass(frozen=True)
class SyncInput:
    """One job's commands, and how they are to be applied."""

    sources: Sequence[JobInput]
    unopened: Sequence[Problem]
    options: Options
    policy: Policy
    upsert: Upsert | None = None
    enriched: BitMap64 = field(default_factory=BitMap64)
    """The assets that the commands only add values to."""
    aliases: Aliases = field(default_factory=Aliases)
    """For resources that the sync has not listed yet, and that exist under another name."""


class SyncImport:
    def __init__(self, job: Job, state: State, peers: Sequence[State], batches: Batches) -> None:
        self._job, self._store, self._state, self._peers, self._batches = job, job.store, state, peers, batches
        self.listed = BitMap64()
        self.spared = BitMap64()
        """What a REMOVE named, and stays for other people's work."""
        self.listed_elsewhere = BitMap64()
        """What a REMOVE named, and another sync lists."""

    def run(self, given: SyncInput, *, ends_cycle: bool) -> None:
        job = self._job
        returned = self._reverse_takeovers(given)
        options = replace(given.options, merge=self._merge_policy(given, ends_cycle))
        size = sum(source.origin.size for source in given.sources)
        receipts = open_receipts(job, self._state.pk, options, size, is_whole=ends_cycle and not given.upsert)
        job.apply(given.sources, given.unopened, replace(options, receipts=receipts))
        if job.is_kept:
            self._require_names(returned)
            self._remember(given)
            self._keep_spared()

    def _merge_policy(self, given: SyncInput, ends_cycle: bool) -> ThreeWay:
        store, state, upsert = self._store, self._state, given.upsert
        author, settings = state.author, state.settings
        continued = listed_by(self._batches.with_status(OPEN))
        replaceable = state.owned - continued
        deletes = not {settings.on_missing, *settings.exceptions.values()}.isdisjoint(DELETING)
        peers = [peer.author for peer in self._peers]
        aliases = find_aliases(store, author, peers, self._maybe_renamed(), state.enriched)
        resources = store.get(Resource, list(given.aliases.values()))
        for alias, pk in given.aliases.items():
            aliases.add(alias, resources[pk])
        return ThreeWay(
            author=author,
            peers=peers,
            edits=settings.edits,
            attributes=given.policy.attributes,
            adopts=given.policy.adopt,
            purges=settings.on_missing == "purge",
            aliases=aliases,
            continued=continued,
            unknown=upsert.unknown if upsert else {},
            records_ends=upsert is not None,
            replaceable=replaceable & upsert.begin(state) if upsert else replaceable,
            deletes_unlisted=deletes,
            is_last=ends_cycle,
        )

    def _maybe_renamed(self) -> BitMap64:
        """The resources that may need an alias. Released ones count too: they may return, or still be referred to."""
        store, state = self._store, self._state
        if state.slot == store.job:
            return BitMap64()
        changed = state.renamed | versions.written_since(store, Resource, state.renamed_as_of)
        return changed if changed <= state.resources else changed & state.author.claimed(store)

    def _remember(self, given: SyncInput) -> None:
        store, state, outcome = self._store, self._state, self._job.outcome
        self.listed = listed = BitMap64.union(*outcome.listed)
        listed |= outcome.used & state.held[MAPPING] & state.owned  # the next run needs these pairs too
        for held, of_kind in zip(state.held, outcome.listed, strict=True):
            held |= of_kind
        state.absent -= listed
        # A mapping that only identifies a resource outlives it, so no sync owns it.
        ownable = listed - (outcome.listed[MAPPING] - outcome.mapping_commands)
        if not given.policy.adopt:
            ownable -= below(ownable, store.first_pk) - union(peer.owned for peer in self._peers)
        state.enriched = (state.enriched - listed) | (given.enriched - state.owned)
        state.owned |= ownable - state.enriched
        state.renamed, state.renamed_as_of = BitMap64(outcome.aliases.values()), store.job
        state.takeovers += (Takeover(mapping, pk, store.job) for mapping, pk in outcome.superseded.items() if pk)

    def _keep_spared(self) -> None:
        job, state = self._job, self._state
        elsewhere = union(peer.author.lists for peer in self._peers)
        for held, pks in zip(state.held, job.outcome.spared, strict=False):
            self.listed_elsewhere |= (pks - self.listed) & elsewhere
            self.spared |= pks - self.listed - elsewhere
            held |= pks & self.spared
        state.absent |= self.spared
        status = missing_status(state.settings.on_missing, job.model) or job.model.obsolete_status
        marks.mark(self._store, self.spared & job.outcome.spared[ASSET], status)

    def _reverse_takeovers(self, given: SyncInput) -> BitMap64:
        """Returns the resources that went back to their old entity."""
        store, state, returned = self._store, self._state, BitMap64()
        for takeover in self._contested(given):
            since = [batch for batch in self._batches.with_status(OPEN) if batch.job >= takeover.job]
            split = takeovers.split(store, self._job.model, state.author, takeover, listed_by(since))
            new = BitMap64([split.new.pk])
            self._batches.relist(since, split.old_relations | BitMap64([split.old.pk]), split.new_relations | new)
            state.held[split.new.kind] |= new
            state.held[RELATION] |= split.new_relations
            state.owned |= new | split.new_relations
            state.takeovers.remove(takeover)
            returned.add(split.old.pk)
        return returned

    def _contested(self, given: SyncInput) -> list[Takeover]:
        """The takeovers whose old entity the commands list."""
        store, takeovers = self._store, self._state.takeovers
        mappings = store.get(Mapping, [takeover.mapping for takeover in takeovers])
        resources = store.get(Resource, [takeover.resource for takeover in takeovers])
        by_pair = {
            (mapping.entity, mapping.system): takeover
            for takeover in takeovers
            if (mapping := mappings.get(takeover.mapping)) and not mapping.resource and takeover.resource in resources
        }
        contested = []
        for source in given.sources if by_pair else ():
            with closing(chunks_of(source, Reading(self._job.model, given.options.chunk_size))) as chunks:
                for command in (command for chunk in chunks for command in chunk.commands):
                    pair = isinstance(command, ResourceCommand) and command.action != "REMOVE" and command.subject.pair
                    if pair and pair in by_pair:
                        contested.append(by_pair.pop(pair))
        return contested

    def _require_names(self, returned: BitMap64) -> None:
        for resource in self._store.find(Resource, "pk", list(returned)):
            if resource.name and resource.name_key is None:
                name = quote(resource.name)
                message = f"an earlier batch gave the name {name} to a new entity, and the old one keeps it"
                raise InputError(Problem("conflict", message))
