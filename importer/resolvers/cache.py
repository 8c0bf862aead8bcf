"""The rows that the current chunk of commands is about.

The cache answers as the catalog would, whatever it happens to hold. Loading keys ahead only saves queries, so the
size of a chunk never changes a result. It only reads: `importer.applier.writer` keeps it in step with changes.
"""

from collections import abc, defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import filterfalse
from typing import Any, TypeVar

from importer.kinds import DOMAIN
from importer.model.outlines import find_outlines
from importer.spool import CHUNK_BYTES
from importer.store import queries, versions
from importer.store.rows import Mapping, Resource, name_key
from importer.store.store import Store

K = TypeVar("K")
V = TypeVar("V")

NameKey = tuple[str, int]
"""A name and its scope."""

_CAPACITY = 20_000
_MOST_BYTES = 2 * CHUNK_BYTES


class Index(dict[K, V]):
    """Loads a key on first use. One that `fetch` does not return is remembered as None."""

    def __init__(self, fetch: Callable[[Collection[K]], abc.Mapping[K, V]]) -> None:
        self._fetch = fetch

    def load(self, keys: Iterable[K]) -> None:
        missing: dict[K, Any] = dict.fromkeys(filterfalse(self.__contains__, keys))
        if missing:
            missing.update(self._fetch(missing))
            self.update(missing)

    def __missing__(self, key: K) -> V:
        self.load([key])
        return self[key]


class Cache:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.outlines_only = False
        """Set once no resource will be changed any more. Those loaded from then on may lack their values."""
        self._traffic_at_trim = store.traffic
        self.by_pk: Index[int, Resource | None] = Index(self._fetch_by_pk)
        self.by_id: Index[str, Resource | None] = Index(self._fetch_by_id)
        self.by_name: Index[NameKey, Resource | None] = Index(self._fetch_by_name)
        self.mapping_by_id: Index[str, Mapping | None] = Index(self._fetch_mappings_by_id)
        self.by_pair: Index[tuple[str, str], Mapping | None] = Index(self._fetch_by_pair)
        self.mappings_of: Index[int, list[Mapping]] = Index(self._fetch_mappings_of)
        # These two keep entries that a change has outdated, so their users check what they find.
        self.domains_named: Index[str, set[int]] = Index(self._fetch_domains_named)
        self.holders: Index[int, set[int]] = Index(self._fetch_holders)
        """By asset, the complex relations that have it in a leg."""
        self.last_domain: tuple[object, Resource, tuple[int, int]] | None = None
        """The last domain found by its and its community's names: that identifier, the domain, and both keys."""
        self.mappings: dict[int, Mapping] = {}
        self.complete_from = next(store.pks)
        """Every row from this `pk` on is in the cache, so the database need not be asked about it."""
        self._new_domains: defaultdict[str, set[int]] = defaultdict(set)
        self._new_holders: defaultdict[int, set[int]] = defaultdict(set)

    def add_domain_name(self, domain: Resource) -> None:
        self._new_domains[domain.name].add(domain.pk)
        self.domains_named.get(domain.name, set()).add(domain.pk)

    def add_holder(self, asset: int, complex_relation: int) -> None:
        self._new_holders[asset].add(complex_relation)
        self.holders.get(asset, set()).add(complex_relation)

    def trim(self, *, always: bool = False) -> None:
        """Empty the cache if it is full. It must hold no unwritten change."""
        of_resources = (self.by_pk, self.by_id, self.by_name, self.domains_named, self._new_domains)
        of_mappings = (self.mappings, self.mapping_by_id, self.by_pair, self.mappings_of)
        indexes: tuple[dict[Any, Any], ...] = (*of_resources, *of_mappings, self.holders, self._new_holders)
        if always or sum(map(len, indexes)) > _CAPACITY or self.store.traffic - self._traffic_at_trim > _MOST_BYTES:
            self._traffic_at_trim = self.store.traffic
            self.complete_from, self.last_domain = next(self.store.pks), None
            for index in indexes:
                index.clear()

    def _resources(self, by: str, keys: Collection[Any]) -> list[Resource]:
        return find_outlines(self.store, by, keys) if self.outlines_only else self.store.find(Resource, by, keys)

    def _fetch_by_pk(self, pks: Collection[int]) -> dict[int, Resource | None]:
        return {row.pk: row for row in self._resources("pk", pks)}

    def _fetch_by_id(self, ids: Collection[str]) -> dict[str, Resource | None]:
        return {row.uuid: self.by_pk.setdefault(row.pk, row) for row in self._resources("uuid", ids)}

    def _fetch_by_name(self, keys: Collection[NameKey]) -> dict[NameKey, Resource | None]:
        first_pk, written = self.store.first_pk, self.store.written_keys
        stored = ((name_key(name), scope) for name, scope in keys)
        rows = self._resources("name_key scope", [key for key in stored if key[1] < first_pk or key in written])
        return {(row.name, row.scope): self.by_pk.setdefault(row.pk, row) for row in rows}

    def _fetch_domains_named(self, names: Collection[str]) -> dict[str, set[int]]:
        found = {name: set(self._new_domains.get(name, ())) for name in names}
        for pk, kind, name in self.store.pluck(Resource, "name_key", list(map(name_key, names)), "pk kind name"):
            if kind == DOMAIN:
                found[name].add(pk)
        self.by_pk.load(pk for pks in found.values() for pk in pks)
        return found

    def _fetch_holders(self, assets: Collection[int]) -> dict[int, set[int]]:
        found = {asset: set(self._new_holders.get(asset, ())) for asset in assets}
        for asset, holder in queries.leg_rows(self.store, [pk for pk in assets if pk < self.complete_from]):
            found[asset].add(holder)
        return found

    def _mapping_rows(self, by: str, keys: Iterable[object]) -> list[tuple[Mapping, Mapping]]:
        """Each as it is stored, and as the cache has it."""
        return [(row, self.mappings.setdefault(row.pk, row)) for row in self.store.find(Mapping, by, list(keys))]

    def _fetch_mappings_by_id(self, ids: Collection[str]) -> dict[str, Mapping | None]:
        return {row.uuid: cached for row, cached in self._mapping_rows("uuid", ids)}

    def _fetch_by_pair(self, pairs: Collection[tuple[str, str]]) -> dict[tuple[str, str], Mapping | None]:
        stored = pairs if self._had_mappings else filter(self.store.written_keys.__contains__, pairs)
        rows = self._mapping_rows("entity system", stored)
        self.by_pk.load(cached.resource for _, cached in rows if cached.resource)
        return {(row.entity, row.system): cached for row, cached in rows}

    @cached_property
    def _had_mappings(self) -> bool:
        return versions.had_rows(self.store, Mapping)

    def _fetch_mappings_of(self, pks: Collection[int]) -> dict[int, list[Mapping]]:
        found: dict[int, list[Mapping]] = {pk: [] for pk in pks}
        if stored := [pk for pk in pks if pk < self.complete_from]:
            for row, cached in self._mapping_rows("resource", stored):
                found[row.resource or 0].append(cached)
        return found
