"""A sync's receipts in one pass: listing what the skipped commands would have, and giving receipts to the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, compress
from operator import not_

from pyroaring import BitMap64

from importer.applier.merging.claim_tracker import ClaimTracker
from importer.applier.merging.merger import Merger
from importer.applier.outcome import Outcome
from importer.applier.problems.collector import Problems
from importer.applier.steps.idempotency import IdempotencyCheck
from importer.applier.workspace import Workspace
from importer.commands.command import Chunk, ResourceCommand
from importer.kinds import ASSET, MAPPING, RELATION
from importer.model import facts
from importer.receipts.page import Page
from importer.receipts.receipts import Receipts
from importer.resolvers.resources import UNSTABLE
from importer.store.rows import Resource


class Unchanged:
    """The commands of one file that the reader has skipped."""

    def __init__(self, receipts: Receipts) -> None:
        self.receipts = receipts
        self.numbers, self.assets = BitMap64(), BitMap64()
        self.used_by_relations = BitMap64()
        """These count as used only once relations are attached. Until then, a new entity may take a mapping's place."""

    def add(self, chunk: Chunk) -> None:
        assets, repeated = BitMap64(chunk.unchanged_assets), self.receipts.repeated
        if len(assets) < len(chunk.unchanged_assets):
            repeated.update([pk for pk, times in Counter(chunk.unchanged_assets).items() if times > 1])
        repeated |= assets & self.assets
        self.numbers.update(chunk.unchanged_numbers)
        self.assets |= assets
        self.receipts.skipped |= assets

    def list_in(self, outcome: Outcome, merger: Merger, idempotency: IdempotencyCheck) -> None:
        """Note all that the steps would have noted of these commands."""
        self.receipts.repeated |= self.assets & outcome.listed[ASSET]
        mappings = BitMap64()
        for page in self.receipts.pages(self.assets):
            mappings.update(list(filter(None, page.mappings)))
            used = self.used_by_relations if page.relations else idempotency.used
            used.update(list(chain.from_iterable(page.traces)))
            idempotency.referred_to.update(page.other_ends)
            outcome.listed[RELATION].update(page.relations)
            if merger.records_ends:
                outcome.by_source.update(list(compress(page.relations, page.outgoing)))
                outcome.by_target.update(list(compress(page.relations, map(not_, page.outgoing))))
        outcome.listed[ASSET] |= self.assets
        outcome.listed[MAPPING] |= mappings
        idempotency.used |= mappings
        merger.repeats.seen |= self.assets | mappings
        self.receipts.relied_on |= idempotency.used | self.used_by_relations
        self.receipts.relied_on |= idempotency.referred_to | outcome.listed[RELATION]


class Issuer:
    """Gives a receipt wherever one might hold. At the job's end, `Receipts` voids it if any of its rows was written."""

    def __init__(
        self, receipts: Receipts, workspace: Workspace, problems: Problems, outcome: Outcome, claims: ClaimTracker
    ) -> None:
        self._receipts, self._problems, self._outcome, self._claims = receipts, problems, outcome, claims
        self._resolver, self._listed = workspace.resolver, outcome.listed[ASSET]
        self._page = Page(traces=defaultdict(list))

    def note(self, command: ResourceCommand, asset: Resource, before: Resource | None, trace: list[int]) -> None:
        """Called when a command has been applied, before its asset is listed. `before` is None for a new asset."""
        pk, subject, mapping, is_new = asset.pk, command.subject, 0, before is None
        if pk in self._listed:
            self._receipts.repeated.add(pk)
            return
        if not command.fingerprint or UNSTABLE in trace or self._problems.last_warned == command.number:
            return
        if subject.pair or subject.id:
            if subject.name or subject.container or (subject.pair and subject.id):
                return
            if subject.pair and (found := self._resolver.cache.by_pair[subject.pair]):
                mapping = found.pk
                if not is_new and mapping not in trace:  # it was found by its name, and has only now been mapped
                    return
        if is_new and command.blanks and _has_blank_key(asset, command):  # the next time, that gives a warning
            return
        if is_new or (before == asset and not self._claims.is_new(pk)):
            page = self._page
            page.assets.append(pk)
            page.fingerprints.append(command.fingerprint)
            page.mappings.append(mapping)
            page.traces[tuple(trace)].append(pk)

    def flush(self) -> None:
        if self._page.assets and self._receipts.gives_new:
            assets = BitMap64(self._page.assets)
            self._outcome.receipted |= assets
            self._receipts.add(self._page, assets)
        self._page = Page(traces=defaultdict(list))

    def wants(self, assets: Iterable[int]) -> bool:
        return any(map(self._outcome.receipted.__contains__, assets))

    def add_relations(self, page: Page) -> None:
        for trace, assets in page.traces.items():
            if UNSTABLE in trace:
                self._outcome.receipted.difference_update(BitMap64(assets))
        if page.assets:
            self._receipts.add(page, BitMap64(page.assets))


def _has_blank_key(asset: Resource, command: ResourceCommand) -> bool:
    stored = facts.decode(asset.facts)
    return any(key in stored for key, _ in command.blanks)
