"""What an export holds, whatever its format."""

from collections.abc import Iterator

from msgspec.structs import replace
from pyroaring import BitMap64

from importer.model.builtin import builtins
from importer.store import queries
from importer.store.rows import Mapping, Resource, same
from importer.store.store import Store


class Selection:
    """With a `community`: all within it, the communities above it, and the complex relations of its assets."""

    def __init__(self, store: Store, community: Resource | None) -> None:
        self._store = store
        self._chosen = None if community is None else _within(store, community)
        self._seeds = {seed.pk: seed for seed in builtins()[1]}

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


def _within(store: Store, community: Resource) -> BitMap64:
    chosen = queries.with_descendants(store, BitMap64([community.pk]))
    while community.parent:
        community = store.get(Resource, [community.parent])[community.parent]
        chosen.add(community.pk)
    return chosen | queries.holders_of(store, chosen)
