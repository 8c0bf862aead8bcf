"""The relations that lineage follows, read for many assets at once and then kept in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from importer.lineage.types import LineageTypes
from importer.model import facts
from importer.report.lineage import Direction
from importer.spool import chunked
from importer.store import queries
from importer.store.rows import Relation, Resource
from importer.store.store import Store

_CHUNK = 50_000


class Links:
    """Assets are given by their keys. Ask only about those that have been loaded."""

    def __init__(self, store: Store, types: LineageTypes, direction: Direction) -> None:
        self._store, self._types, self.is_downstream = store, types, direction == "downstream"
        self._loaded: set[int] = set()
        self._next: defaultdict[int, list[int]] = defaultdict(list)
        self._parts: defaultdict[int, list[int]] = defaultdict(list)
        self._wholes: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self._preference = {type: rank for rank, type in enumerate(types.parts)}

    def load(self, assets: Iterable[int]) -> None:
        for chunk in chunked(set(assets) - self._loaded, _CHUNK):
            self._store.on_chunk()
            self._loaded.update(chunk)
            self._load_relations(chunk, are_sources=True)
            self._load_relations(chunk, are_sources=False)
            self._load_field_mappings(chunk)

    def _load_relations(self, assets: list[int], *, are_sources: bool) -> None:
        flows, parts = self._types.flows, self._types.parts
        near, far = ("source", "target") if are_sources else ("target", "source")
        for asset, type, other in self._store.pluck(Relation, near, assets, f"{near} type {far}"):
            if type in flows:
                if (flows[type] == are_sources) == self.is_downstream:
                    self._next[asset].append(other)
            elif type in parts and asset != other:
                if parts[type] == are_sources:
                    self._wholes[asset].append((self._preference[type], other))
                else:
                    self._parts[asset].append(other)

    def _load_field_mappings(self, assets: list[int]) -> None:
        wanted, holders = set(assets), {holder for _, holder in queries.leg_rows(self._store, assets)}
        for (text,) in self._store.pluck(Resource, "pk", holders, "facts") if holders else ():
            sources, targets = self._types.mapped(facts.legs_in(facts.decode(text)))
            near, far = (sources, targets) if self.is_downstream else (targets, sources)
            for asset in wanted.intersection(near):
                self._next[asset] += far

    def next(self, asset: int) -> Collection[int]:
        """Those that a relation of its own leads to."""
        return self._next.get(asset, ())

    def parts(self, asset: int) -> Collection[int]:
        """Such as a table's columns."""
        return self._parts.get(asset, ())

    def wholes(self, asset: int) -> list[int]:
        """Such as a column's table. Its home comes first."""
        return [whole for _, whole in sorted(self._wholes[asset])] if asset in self._wholes else []

    def jobs_among(self, assets: Collection[int]) -> set[int]:
        """Those that have no columns, and are of no type that holds data."""
        rows = self._store.pluck(Resource, "pk", [one for one in assets if not self.parts(one)], "pk type")
        return {pk for pk, type in rows if type not in self._types.holding_data}
