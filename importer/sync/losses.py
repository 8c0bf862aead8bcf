"""Counting for the guard: what a job takes from a sync, by category, cascades included."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pyroaring import BitMap64

from importer.applier.operations import marks
from importer.changes.change_set import ChangeSet
from importer.kinds import ASSET, COMPLEX_RELATION, MAPPING, RELATION
from importer.model import facts
from importer.model.model import Model
from importer.ownership.claims import fact_values
from importer.ownership.state import State
from importer.report.wording import quote
from importer.store import queries
from importer.store.rows import Mapping, Mark, Relation, Resource

RESOURCES, ASSETS = "resources", "assets"


class Loss(NamedTuple):
    category: str
    verb: str
    things: str
    """The category, in words."""
    lost: int
    """How many go with nothing in their place."""
    before: int
    after: int
    """How many there are afterwards, new ones included."""
    of_resources: bool = False


@dataclass
class Losses:
    """Assets that stay marked as missing, with their relations and values, count on neither side."""

    changes: ChangeSet
    model: Model
    state: State
    """As the job leaves it."""
    prior: BitMap64
    """What the sync held before."""
    excused: BitMap64
    """Resources that the source has deleted explicitly. They do not count, nor does what goes with them."""

    def __iter__(self) -> Iterator[Loss]:
        yield from self._resources()
        yield from self._mappings()
        yield from self._relations()
        yield from self._values()

    @cached_property
    def _marked(self) -> BitMap64:
        return marks.marked(self.changes.store)

    def _resources(self) -> Iterator[Loss]:
        changes = self.changes
        removed = Counter(
            (change.row.kind, change.row.type)
            for change in changes.of(Resource, "removed")
            if change.row.pk not in self.excused
            and not (change.kind == COMPLEX_RELATION and self.excused & BitMap64(facts.assets_in(change.row.facts)))
        )
        marked = self._by_type(changes.pks(Mark, "added") - self.excused)
        if not (lost := removed + marked):
            return
        standing = self.state.resources - self._marked
        old, new = self._by_type(standing & self.prior), self._by_type(standing - self.prior)
        verb = "withdraw" if removed and marked else "remove" if removed else "mark as missing"
        types = (lost + old + new).keys()
        categories = {RESOURCES: (RESOURCES, types), ASSETS: (ASSETS, {one for one in types if one[0] == ASSET})}
        for kind, type in lost:
            if type:
                categories[f"T{type}"] = (f"of type {quote(self.model[type].name)}", {(kind, type)})
        for category, (things, members) in categories.items():
            gone, staying, added = (sum(counts[one] for one in members) for counts in (lost, old, new))
            if gone:
                yield Loss(category, verb, things, gone, gone + staying, staying + added, of_resources=True)

    def _by_type(self, resources: BitMap64) -> Counter[tuple[int, int]]:
        return queries.count_by(self.changes.store, Resource, resources, "kind", "type")

    def _mappings(self) -> Iterator[Loss]:
        if lost := len(self.changes.pks(Mapping, "removed")):
            held = queries.existing(self.changes.store, Mapping, self.state.held[MAPPING])
            yield Loss("mappings", "remove", "mappings", lost, lost + len(held & self.prior), len(held))

    def _relations(self) -> Iterator[Loss]:
        """A relation that is deleted with both its ends does not count, since those do."""
        gone = self.changes.pks(Resource, "removed")
        lost: defaultdict[int, BitMap64] = defaultdict(BitMap64)
        for change in self.changes.of(Relation, "removed"):
            ends = (change.row.source, change.row.target)
            if not all(pk in gone for pk in ends) and not any(pk in self.excused for pk in ends):
                lost[change.row.type].add(change.row.pk)
        if not lost:
            return
        store, held, new = self.changes.store, self.state.held[RELATION], Counter[int]()
        standing = (held & self.prior) - queries.relations_of(store, self._marked)
        old = Counter({type: count for (type,), count in queries.count_by(store, Relation, standing, "type").items()})
        sources, targets = defaultdict[int, BitMap64](BitMap64), defaultdict[int, BitMap64](BitMap64)
        for relation in store.rows(Relation, held - self.prior):
            new[relation.type] += 1
            sources[relation.type].add(relation.source)
            targets[relation.type].add(relation.target)
        for type, pks in lost.items():
            # A new relation replaces one lost relation that shares an end with a new one.
            dropped = (change.row for change in self.changes.within({Relation: pks}).of(Relation))
            moved = sum(one.source in sources[type] or one.target in targets[type] for one in dropped)
            if unreplaced := len(pks) - min(new[type], moved):
                things = f"relations {quote(self.model.label(self.model[type]))}"
                yield Loss(f"R{type}", "withdraw", things, unreplaced, old[type] + len(pks), old[type] + new[type])

    def _values(self) -> Iterator[Loss]:
        """A value is lost if the sync states no other under its key."""
        store, author, lost = self.changes.store, self.state.author, Counter[str]()
        for chunk in self.changes.chunks(Resource, "updated"):
            dropped = {
                after.pk: values
                for before, after in chunk
                if before and after and before.facts != after.facts
                if (values := fact_values(before.facts) - fact_values(after.facts))
            }
            for pk, claim in author.claims(store, dropped).items():
                stated = facts.decode(claim.stated)
                lost.update(key for key, _ in dropped[pk] if key not in stated)
        standing = self.state.resources - self._marked if lost else BitMap64()
        old, new = self._stated(standing & self.prior), self._stated(standing - self.prior)
        for key, count in lost.items():
            yield Loss(key, "withdraw", self._values_in_words(key), count, count + old[key], old[key] + new[key])

    def _stated(self, resources: BitMap64) -> Counter[str]:
        author, counts = self.state.author, Counter[str]()
        for claim in author.each_claim(self.changes.store, resources):
            for key, values in facts.decode(claim.stated).items():
                counts[key] += len(values)
        return counts

    def _values_in_words(self, key: str) -> str:
        if not (entry := facts.entry_of(key)):
            return key if key == facts.TAGS else f"{key}s"
        things = {facts.ATTRIBUTE: "values of", facts.OWNERS: "responsibilities as", facts.LEG: "assets in leg"}
        return f"{things[key[0]]} {quote(self.model[entry].name)}"
