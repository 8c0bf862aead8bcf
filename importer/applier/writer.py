"""Changes to resources and mappings. They show in the resolver's cache at once, and are written a chunk at a time."""

from pyroaring import BitMap64

from importer.kinds import DOMAIN
from importer.model import facts
from importer.resolvers.cache import Cache
from importer.store import queries
from importer.store.rows import Mapping, Resource, name_key


class Writer:
    def __init__(self, cache: Cache, redefined: BitMap64) -> None:
        self._cache, self._store = cache, cache.store
        self.redefined = redefined
        """Gathers the rows that an identifier or a relation may no longer find as it did."""
        self._start_chunk()

    def _start_chunk(self) -> None:
        self._new_resources: list[Resource] = []
        self._new_mappings: list[Mapping] = []
        self._changed_resources: dict[int, Resource] = {}
        self._changed_mappings: dict[int, Mapping] = {}
        self._changed_legs: dict[int, set[int]] = {}
        self.unwritten_from = next(self._store.pks)
        """Rows from this `pk` on are not in the database yet."""

    def add(self, resource: Resource) -> None:
        """Its name, if it has one, must be free."""
        self._new_resources.append(resource)
        self._cache.by_pk[resource.pk] = resource
        if resource.name:
            self.occupy_name(resource)

    def changed(self, resource: Resource) -> None:
        assert type(resource) is Resource, "an outline lacks its values"
        if resource.pk < self.unwritten_from:
            self._changed_resources[resource.pk] = resource

    def occupy_name(self, resource: Resource) -> None:
        resource.name_key = name_key(resource.name)
        self._cache.by_name[resource.name, resource.scope] = resource
        if resource.kind == DOMAIN:
            self._cache.add_domain_name(resource)

    def vacate_name(self, resource: Resource) -> None:
        self._cache.by_name[resource.name, resource.scope] = resource.name_key = self._cache.last_domain = None
        self.redefined.add(resource.pk)
        self.changed(resource)

    def legs_changed(self, resource: Resource) -> None:
        self.changed(resource)
        self._changed_legs[resource.pk] = assets = facts.assets_in(resource.facts)
        for asset in assets:
            self._cache.add_holder(asset, resource.pk)

    def add_mapping(self, mapping: Mapping) -> None:
        cache = self._cache
        self._new_mappings.append(mapping)
        cache.mappings[mapping.pk] = cache.by_pair[mapping.entity, mapping.system] = mapping
        if mapping.resource and mapping.resource >= cache.complete_from:
            cache.mappings_of.setdefault(mapping.resource, []).append(mapping)
        elif mapping.resource:
            cache.mappings_of[mapping.resource].append(mapping)

    def move_mapping(self, mapping: Mapping, pair: tuple[str, str], resource: int | None) -> None:
        cache = self._cache
        cache.by_pair[mapping.entity, mapping.system] = None
        cache.by_pair[pair] = mapping
        if mapping.resource:
            cache.mappings_of[mapping.resource].remove(mapping)
        if resource:
            cache.mappings_of[resource].append(mapping)
        (mapping.entity, mapping.system), mapping.resource = pair, resource
        self.redefined.add(mapping.pk)
        self.mapping_changed(mapping)

    def mapping_changed(self, mapping: Mapping) -> None:
        if mapping.pk < self.unwritten_from:
            self._changed_mappings[mapping.pk] = mapping

    def flush(self) -> None:
        """Write the changes, and trim the cache. So ask again for a row from before the call before changing it."""
        self._store.replace(list(self._changed_resources.values()))
        self._store.insert(self._new_resources)
        self._store.replace(list(self._changed_mappings.values()))
        self._store.insert(self._new_mappings)
        queries.index_legs(self._store, self._changed_legs)
        self._cache.trim()
        self._start_chunk()
