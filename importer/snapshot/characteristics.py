"""What resources have: attributes, responsibilities and relations. Types, roles and owners are model entries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from importer.filters import SortField
from importer.kinds import ASSET, COMPLEX_RELATION, RESOURCE_KINDS
from importer.model import facts
from importer.model.entry import ROLES, Entry
from importer.model.values import MULTI_VALUE
from importer.paging import Page, Window
from importer.snapshot.group import QueryGroup, reference
from importer.snapshot.values import ComplexRelationView, FactView, RelationView
from importer.store import lookups, supplements
from importer.store.lookups import Fact
from importer.store.rows import Relation, Resource
from importer.views.ids import attribute_ids, derived_id, origin_of, relation_ids, relations_by_id


class Characteristics(QueryGroup):
    def attributes(
        self, types: Collection[Entry], window: Window, sort: SortField, *, asset: str | None = None
    ) -> Page[FactView]:
        keys = {f"{facts.ATTRIBUTE}{entry.pk}": entry for entry in types}
        lists = [key for key, entry in keys.items() if entry.kind == MULTI_VALUE]
        holders = lookups.pks_of(self._store, asset) if asset else None
        kinds = [ASSET, COMPLEX_RELATION] if asset else [ASSET]
        page = lookups.facts(self._store, window, sort, list(keys), kinds=kinds, holders=holders, once=lists)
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
        return self.attributes_by_id([id]).get(id)

    def responsibility(self, id: str) -> FactView | None:
        return self._facts_by_id([id], facts.OWNERS).get(id)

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
        return self.relations_by_id([id]).get(id)

    def relations_by_id(self, ids: Collection[str]) -> dict[str, RelationView]:
        rows = relations_by_id(self._store, ids)
        return dict(zip(rows, self._relations(list(rows.values())), strict=True))

    def relations_between(self, wanted: Sequence[tuple[str, int, str]]) -> list[RelationView]:
        """One relation for each triple of source id, type and target id. Each must exist."""
        ends = self._rows([id for source, _, target in wanted for id in (source, target)])
        triples = [(ends[source].pk, type, ends[target].pk) for source, type, target in wanted]
        rows = {
            (row.source, row.type, row.target): row for row in self._store.find(Relation, "source type target", triples)
        }
        return self._relations([rows[triple] for triple in triples])

    def attributes_by_id(self, ids: Collection[str]) -> dict[str, FactView]:
        return self._facts_by_id(ids, facts.ATTRIBUTE)

    def facts_of(self, wanted: Collection[tuple[str, int]]) -> list[FactView]:
        """All attributes or responsibilities under each pair of a resource's id and an attribute type or role."""
        holders = self._rows([id for id, _ in wanted])
        prefixes = {type: facts.OWNERS if self._model[type].section == ROLES else facts.ATTRIBUTE for _, type in wanted}
        return self._all_facts((holders[id], f"{prefixes[type]}{type}") for id, type in wanted)

    def complex_relations(self, ids: Collection[str]) -> list[ComplexRelationView]:
        """The complex relations with these ids, in the same order. An unknown id is skipped."""
        found = self._rows(ids)
        rows = [found[id] for id in ids if id in found and found[id].kind == COMPLEX_RELATION]
        ends = self._store.find(Resource, "pk", {pk for row in rows for pk in facts.assets_in(row.facts)})
        assets = {row.pk: view for row, view in zip(ends, self._resources(ends), strict=True)}
        keys = ((row, key) for row in rows for key in facts.decode(row.facts) if key[0] == facts.ATTRIBUTE)
        attributes = defaultdict(list)
        for attribute in self._all_facts(keys):
            attributes[attribute.resource.id].append(attribute)
        return [
            ComplexRelationView(
                view,
                [
                    (self._model[leg], assets[pk])
                    for leg, pks in sorted(facts.legs_in(view.facts).items())
                    for pk in sorted(pks)
                ],
                attributes[view.id],
            )
            for view in self._resources(rows)
        ]

    def _facts_by_id(self, ids: Collection[str], prefix: str) -> dict[str, FactView]:
        """The facts with these ids, and also the others of the same resources and types."""
        origins = set(map(origin_of, ids))
        holders = self._store.get(Resource, {pk for pk, _ in origins})
        keys = ((holders[pk], f"{prefix}{type}") for pk, type in origins if pk in holders)
        return {fact.id: fact for fact in self._all_facts(keys)}

    def _all_facts(self, keys: Iterable[tuple[Resource, str]]) -> list[FactView]:
        rows = []
        for holder, key in keys:
            texts = facts.decode(holder.facts).get(key, [])
            is_list = texts and self._model[facts.entry_of(key)].kind == MULTI_VALUE
            rows += [Fact(holder, key, text) for text in (texts[:1] if is_list else texts)]
        return self._facts(rows)

    def _facts(self, rows: Sequence[Fact]) -> list[FactView]:
        # A value has no dates of its own, and shows its resource's.
        audits = self._audits([(holder.created_in or holder.job, holder.job) for holder, _, _ in rows])
        supplemented = supplements.load(self._store, {holder.pk for holder, _, _ in rows})
        ids: dict[tuple[int, str], dict[str, str]] = {}
        views = []
        for (holder, key, text), audit in zip(rows, audits, strict=True):
            type = self._model[facts.entry_of(key)]
            if key[0] == facts.OWNERS:
                id, owner = derived_id(holder.pk, type.pk, text), self._model[int(text)]
                views.append(FactView(id, reference(holder), type, owner, audit))
                continue
            if (holder.pk, key) not in ids:
                texts = facts.decode(holder.facts)[key]
                ids[holder.pk, key] = attribute_ids(holder.pk, type, texts, supplemented[holder.pk])
            of_type = ids[holder.pk, key]
            value = list(of_type) if type.kind == MULTI_VALUE else text
            views.append(FactView(of_type[text], reference(holder), type, value, audit))
        return views

    def _relations(self, rows: Sequence[Relation]) -> list[RelationView]:
        ends = self._references(pk for row in rows for pk in (row.source, row.target))
        stored = supplements.load(self._store, {row.pk for row in rows})
        ids = relation_ids(self._store, {row.pk: stored[row.pk] for row in rows})
        return [
            RelationView(
                ids[row.pk],
                ends[row.source],
                self._model[row.type],
                ends[row.target],
                audit,
                *map(stored[row.pk].get, supplements.DATES),
            )
            for row, audit in zip(rows, self._audits([(row.job, row.job) for row in rows]), strict=True)
        ]
