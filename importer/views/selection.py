"""What an export holds, whatever its format."""

from collections.abc import Iterator

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.errors import faults_as_errors
from importer.kinds import ASSET, DOMAIN
from importer.model.builtin import builtins
from importer.model.entry import ASSET_TYPES, Entry
from importer.model.model import Model
from importer.resolvers.selector import Selector
from importer.spool import bitmap
from importer.store import queries
from importer.store.rows import Mapping, Resource, same
from importer.store.store import Store


class Selection:
    """All within a `container`, the communities above it, and the complex relations of its assets.

    With an asset `type`, only the assets of that type or a subtype, and their containers.
    """

    def __init__(self, store: Store, model: Model, container: Resource | None, type: Entry | None = None) -> None:
        self._store = store
        self.is_of_assets = type is not None or (container is not None and container.kind == DOMAIN)
        """Whether it is one domain or one type, so that a table has rows for assets only."""
        self.container, self.type = container, type
        self._chosen = None if container is None else queries.with_descendants(store, BitMap64([container.pk]))
        if type is not None:
            types = model.with_subtypes([type.pk])
            assets = (row for row in queries.in_name_order(store, ASSET) if row.type in types and self._holds(row.pk))
            self._chosen = bitmap(pk for row in assets for pk in (row.pk, row.parent))
            self._chosen |= _above(store, self._chosen)
        elif self._chosen is not None and container is not None:
            self._chosen |= queries.holders_of(store, self._chosen) | _above(store, BitMap64([container.pk]))
        self._seeds = {seed.pk: seed for seed in builtins().resources}

    def resources(self, kind: int) -> Iterator[Resource]:
        rows = queries.in_name_order(self._store, kind)
        return (row for row in rows if self._holds(row.pk) and not self._is_untouched_builtin(row))

    def relocated_builtins(self, kind: int) -> Iterator[Resource]:
        for pk, row in sorted(self._store.get(Resource, self._seeds).items()):
            seed = self._seeds[pk]
            if row.kind == kind and (row.name, row.scope) != (seed.name, seed.scope) and self._holds(pk):
                yield row

    def mappings(self) -> Iterator[Mapping]:
        return (mapping for mapping in queries.mappings_in_order(self._store) if self._holds(mapping.resource or 0))

    def _holds(self, pk: int) -> bool:
        return self._chosen is None or pk in self._chosen

    def _is_untouched_builtin(self, row: Resource) -> bool:
        seed = self._seeds.get(row.pk)
        return seed is not None and same(replace(row, uuid=seed.uuid), seed)


def select(store: Store, model: Model, community: str | None, domain: str | None, type: str | None) -> Selection:
    is_whole = community is None and domain is None
    container = None if is_whole else Selector(community=community, domain=domain).find(store)
    with faults_as_errors():
        return Selection(store, model, container, None if type is None else model.find(ASSET_TYPES, type).entry)


def _above(store: Store, pks: BitMap64) -> BitMap64:
    """The containers of some resources, and theirs."""
    found = BitMap64()
    while pks := bitmap(row.parent for rows in store.each(Resource, pks) for row in rows if row.parent) - found:
        found |= pks
    return found
