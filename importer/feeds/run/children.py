"""For an upsert: which children each record gave last time, and so what this read has dropped or deleted."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.feeds.definition.definition import Definition
from importer.feeds.mapping.mapper import CHILDREN
from importer.feeds.run.existence import resources_of
from importer.feeds.run.staging import Staging
from importer.model import facts
from importer.model.entry import ATTRIBUTE_TYPES, ROLES
from importer.model.model import Model
from importer.report.problem import Fault
from importer.spool import Spool, chunked
from importer.store.rows import Child, Mapping
from importer.store.store import Store
from importer.sync.upsert import Upsert

_FACTS = {"attributes": (facts.ATTRIBUTE, ATTRIBUTE_TYPES), "responsibilities": (facts.OWNERS, ROLES)}


class ChildTracker:
    """Stores which records gave each child. A child is withdrawn when no record gives it any more."""

    def __init__(self, store: Store, feed: Definition, state: int) -> None:
        self._store, self._feed, self._state = store, feed, state

    def update(self, staging: Staging, model: Model) -> Upsert:
        upsert = Upsert()
        childless = set()
        self._follow_moves(staging)
        for chunk in chunked(staging.kept()):
            pks = self._resources([entity for entity, _, _ in chunk])
            for entity, field, name in chunk:
                if field == CHILDREN:
                    childless.add((entity, name))
                elif entity in pks:
                    upsert.unknown.setdefault(pks[entity], set()).add(_fact(model, field, name))
        released: Spool[str] = Spool(str)
        for target in self._feed.targets:
            for parents in chunked(staging.stated(target.name) if target.targets else ()):
                self._restate(parents, staging.children(parents), childless, released)
        for entity in self._truncated(staging):
            released.append(entity)
        upsert.deleted = self._with_descendants(staging.deleted())
        upsert.dropped = self._with_descendants(self._orphans(released))
        return upsert

    def _restate(
        self, parents: list[str], given: set[tuple[str, str]], kept: set[tuple[str, str]], released: Spool[str]
    ) -> None:
        store = self._store
        stored = {(link.parent, link.child): link for link in self._links("parent", parents)}
        store.insert([Child(next(store.pks), self._state, *pair) for pair in sorted(given - stored.keys())])
        dropped = [link for pair, link in stored.items() if pair not in given]
        self._cut([link for link in dropped if (link.parent, link.child.partition(":")[0]) not in kept], released)

    def _follow_moves(self, staging: Staging) -> None:
        """A row whose key has changed keeps its children."""
        for moves in map(dict, chunked(staging.moves())):
            links = self._links("parent", list(moves))
            self._store.replace([replace(link, parent=moves[link.parent]) for link in links])

    def _truncated(self, staging: Staging) -> Iterator[str]:
        mappings = self._store.scan(Mapping, system=self._feed.system) if staging.truncated else ()
        entities = (one.entity for one in mappings if one.resource)
        return staging.lacking(entity for entity in entities if entity.partition(":")[0] in staging.truncated)

    def _with_descendants(self, entities: Iterable[str]) -> BitMap64:
        gone = BitMap64()
        released: Spool[str] = Spool(str)
        for chunk in chunked(entities):
            gone.update(self._resources(chunk).values())
            self._cut(self._links("parent", chunk), released)
        return gone | self._with_descendants(self._orphans(released)) if released else gone

    def _cut(self, links: list[Child], released: Spool[str]) -> None:
        self._store.delete(Child, [link.pk for link in links])
        for link in links:
            released.append(link.child)

    def _orphans(self, children: Spool[str]) -> Iterator[str]:
        for chunk in children.chunks():
            yield from set(chunk) - {link.child for link in self._links("child", chunk)}

    def _links(self, end: str, entities: list[str]) -> list[Child]:
        return self._store.find(Child, f"{end} feed", {(entity, self._state) for entity in entities})

    def _resources(self, entities: list[str]) -> dict[str, int]:
        return resources_of(self._store, self._feed.system, entities)


def forget_children(store: Store, state: int) -> None:
    store.delete(Child, BitMap64(link.pk for link in store.scan(Child, feed=state)))


def _fact(model: Model, field: str, name: str) -> str:
    """The name under which a sync claims a value: by type for attributes and owners, and else the field's own."""
    with suppress(Fault, KeyError):
        return f"{_FACTS[field][0]}{model.find(_FACTS[field][1], name).entry.pk}"
    return field
