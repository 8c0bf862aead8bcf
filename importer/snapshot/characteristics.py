"""What resources have: attributes, responsibilities and relations. Types, roles and owners are model entries."""

from collections.abc import Collection, Sequence

from importer.filters import SortField
from importer.kinds import ASSET, RESOURCE_KINDS
from importer.model import facts
from importer.model.entry import Entry
from importer.model.values import MULTI_VALUE
from importer.paging import Page, Window
from importer.snapshot.group import QueryGroup, reference
from importer.snapshot.values import FactView, RelationView
from importer.store import lookups
from importer.store.lookups import Fact
from importer.store.rows import Relation, Resource
from importer.views.ids import derived_id, origin_of


class Characteristics(QueryGroup):
    def attributes(
        self, types: Collection[Entry], window: Window, sort: SortField, *, asset: str | None = None
    ) -> Page[FactView]:
        keys = {f"{facts.ATTRIBUTE}{entry.pk}": entry for entry in types}
        lists = [key for key, entry in keys.items() if entry.kind == MULTI_VALUE]
        holders = lookups.pks_of(self._store, asset) if asset else None
        page = lookups.facts(self._store, window, sort, list(keys), kinds=[ASSET], holders=holders, once=lists)
        return page.with_items(self._facts(page.items))

    def responsibilities(
        self,
        roles: Collection[Entry],
        window: Window,
        sort: SortField,
        *,
        resources: Collection[str] | None = None,
        inherited: bool = False,
        owners: Collection[Entry] | None = None,
    ) -> Page[FactView]:
        """If `inherited`, also those on the containers of the `resources`."""
        holders = level = None if resources is None else lookups.pks_of(self._store, *set(resources))
        while inherited and holders and level:
            level = {parent for (parent,) in self._store.pluck(Resource, "pk", level, "parent")} - holders
            holders |= level
        keys = [f"{facts.OWNERS}{role.pk}" for role in roles]
        values = None if owners is None else [str(owner.pk) for owner in owners]
        page = lookups.facts(self._store, window, sort, keys, kinds=RESOURCE_KINDS, holders=holders, values=values)
        return page.with_items(self._facts(page.items))

    def attribute(self, id: str) -> FactView | None:
        return self._fact(id, facts.ATTRIBUTE)

    def responsibility(self, id: str) -> FactView | None:
        return self._fact(id, facts.OWNERS)

    def relations(
        self,
        window: Window,
        *,
        types: Collection[Entry] | None = None,
        source: str | None = None,
        target: str | None = None,
        either: bool = False,
    ) -> Page[RelationView]:
        """With `either`, it is enough that one of `source` and `target` matches."""
        pks = None if types is None else [entry.pk for entry in types]
        page = lookups.relations(self._store, window, types=pks, source=source, target=target, either=either)
        return page.with_items(self._relations(page.items))

    def relation(self, id: str) -> RelationView | None:
        rows = self._store.find(Relation, "pk", [origin_of(id)[0]])
        return next((one for one in self._relations(rows) if one.id == id), None)

    def _fact(self, id: str, prefix: str) -> FactView | None:
        pk, entry = origin_of(id)
        key, holders = f"{prefix}{entry}", self._store.find(Resource, "pk", [pk])
        rows = [Fact(holder, key, value) for holder in holders for value in facts.decode(holder.facts).get(key, ())]
        return next((one for one in self._facts(rows) if one.id == id), None)

    def _facts(self, rows: Sequence[Fact]) -> list[FactView]:
        # A value has no dates of its own, and shows its resource's.
        audits = self._audits([(holder.created_in or holder.job, holder.job) for holder, _, _ in rows])
        views = []
        for (holder, key, text), audit in zip(rows, audits, strict=True):
            type = self._model[facts.entry_of(key)]
            is_list = type.kind == MULTI_VALUE
            value = self._model[int(text)] if key[0] == facts.OWNERS else text
            id = derived_id(holder.pk, type.pk, "" if is_list else text)
            views.append(
                FactView(id, reference(holder), type, facts.decode(holder.facts)[key] if is_list else value, audit)
            )
        return views

    def _relations(self, rows: Sequence[Relation]) -> list[RelationView]:
        ends = self._references(pk for row in rows for pk in (row.source, row.target))
        return [
            RelationView(derived_id(row.pk), ends[row.source], self._model[row.type], ends[row.target], audit)
            for row, audit in zip(rows, self._audits([(row.job, row.job) for row in rows]), strict=True)
        ]
