"""Communities, domains, assets and complex relations."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from importer.filters import ResourceFilter, SortField
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, KIND_NAMES
from importer.model import facts
from importer.paging import Page, Window, alphabetical
from importer.resolvers.selector import Selector
from importer.snapshot.group import QueryGroup, reference
from importer.snapshot.values import Reference, Related, ResourceView
from importer.store import lookups, queries
from importer.store.rows import Mapping, Relation, Resource
from importer.views.commands import CommandWriter
from importer.views.diff import resource_fields
from importer.views.namer import Namer, references_of

_LEG_ROLE = "is a leg of"


class Resources(QueryGroup):
    def get(self, id: str, kind: int | None = None) -> ResourceView | None:
        row = self._row(id)
        return self._resources([row])[0] if row and kind in (None, row.kind) else None

    def with_ids(self, ids: Collection[str]) -> list[ResourceView]:
        """Those that exist, in this order."""
        rows = self._rows(ids)
        return self._resources([rows[id] for id in ids if id in rows])

    def find(self, wanted: ResourceFilter, window: Window, sort: SortField = "ALPHABETICAL") -> Page[ResourceView]:
        page = lookups.resources(self._store, wanted, window, sort)
        return page.with_items(self._resources(page.items))

    def last_known(self, ids: Collection[str]) -> dict[str, Reference]:
        """By id. Deleted resources count too, as far as the history goes back."""
        return {row.uuid: reference(row) for row in self._store.find_any(Resource, "uuid", ids)}

    def sizes(self, resources: Iterable[ResourceView]) -> dict[str, int]:
        """By id, how much each community and domain among them holds directly."""
        rows = self._store.find(Resource, "uuid", {one.id for one in resources if one.kind in (COMMUNITY, DOMAIN)})
        sizes = lookups.sizes(self._store, [row.pk for row in rows]) if rows else {}
        return {row.uuid: sizes.get(row.pk, 0) for row in rows}

    def related(self, id: str, window: Window, only: str | None = None) -> list[Related]:
        """One page for each way in which resources are related to this one, or `only` for the way with this key."""
        row = self._row(id)
        pages = [(key, role, read(window)) for key, role, read in self._ways(row) if only in (None, key)] if row else []
        groups = [Related(key, role, page.with_items(self._resources(page.items))) for key, role, page in pages]
        return sorted((one for one in groups if one.members.total), key=lambda one: (alphabetical(one.role), one.key))

    def _ways(self, row: Resource) -> Iterator[tuple[str, str, partial[Page[Resource]]]]:
        """Each one's key, its role, and the query for its members."""
        store, model = self._store, self._model
        if row.kind == COMPLEX_RELATION:
            for leg, pks in facts.legs_in(facts.decode(row.facts)).items():
                yield model[leg].id, model[leg].name, partial(lookups.among, store, pks)
        elif row.kind == ASSET:
            for is_source, far_end in ((True, "TARGET"), (False, "SOURCE")):
                for type in lookups.relation_types(store, row.pk, is_source=is_source):
                    members = partial(lookups.related, store, row.pk, type, is_source=is_source)
                    yield f"{model[type].id}:{far_end}", self._role(type, is_source), members
            yield "legs", _LEG_ROLE, partial(lookups.holders, store, row.pk)

    def _role(self, type: int, is_source: bool) -> str:
        entry = self._model[type]
        return entry.name if is_source else entry.corole or f"(reverse of) {entry.name}"

    def needs_search(self, selector: Selector) -> bool:
        return selector.needs_search(self._store)

    def command(self, selector: Selector) -> dict[str, Any]:
        """The command that would make a resource, with its `id`."""
        row = selector.find(self._store)
        [command] = CommandWriter(Namer(self._store, self._model)).resources([row])
        return {"id": row.uuid, **command}

    def details(self, selector: Selector) -> dict[str, Any]:
        """A resource's fields, its relations in both directions, and its mappings."""
        store, row, namer = self._store, selector.find(self._store), Namer(self._store, self._model)
        related = [(self._role(one.type, True), one.target) for one in store.find(Relation, "source", [row.pk])]
        related += [(self._role(one.type, False), one.source) for one in store.find(Relation, "target", [row.pk])]
        related += [(_LEG_ROLE, holder) for _, holder in queries.leg_rows(store, [row.pk])]
        namer.load([*references_of(row), *(pk for _, pk in related)])
        _, name, _, fields = resource_fields(namer, row)
        relations = [{"role": role, "id": namer[pk].uuid, "name": namer.label(namer[pk])} for role, pk in related]
        mappings = sorted(store.find(Mapping, "resource", [row.pk]), key=lambda mapping: mapping.system)
        return {
            "id": row.uuid,
            "resourceType": KIND_NAMES[row.kind],
            "name": name,
            "fields": fields,
            "relations": sorted(relations, key=lambda relation: (relation["role"], relation["name"])),
            "mappings": [{"externalSystemId": one.system, "externalEntityId": one.entity} for one in mappings],
        }
