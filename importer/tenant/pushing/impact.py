"""What lies downstream of the assets that a push deletes. They are gone here, so their bases stand in for them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count, product
from typing import Any

from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, RELATION
from importer.lineage.impact import impact_of
from importer.lineage.types import LineageTypes
from importer.report.impact import Impact
from importer.spool import bitmap
from importer.store.rows import Relation, Resource, Row
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.pushing.plan import PushPlan
from importer.tenant.working_copy import WorkingCopy

_FIRST_SPARE_PK = 2**62


def impact_of_push(copy: WorkingCopy, plan: PushPlan) -> Impact | None:
    if not any(plan.removals(ASSET)):
        return None
    entries = {entry.id: entry.pk for entry in copy.model.entries.values()}
    gone = {item.id: item for item in plan.removals(COMMUNITY, DOMAIN, ASSET)}
    links = [link for link in _links(plan, LineageTypes(copy.model), entries) if link[0] in gone or link[2] in gone]
    wanted = {id for source, _, target in links for id in (source, target)}
    wanted.update(items.scalar(item.base, items.CONTAINER) for item in gone.values())
    pks: dict[str, int] = dict(copy.store.pluck(Resource, "uuid", wanted, "uuid pk"))
    pks.update(zip(gone, count(_FIRST_SPARE_PK)))

    resources = []
    for id, item in gone.items():
        container, name, type = (items.scalar(item.base, key) for key in (items.CONTAINER, items.NAME, items.TYPE))
        parent = pks.get(container, 0)
        scope = 0 if item.kind == COMMUNITY else parent
        resources.append(Resource(pks[id], id, item.kind, parent, scope, name, type=entries.get(type, 0)))
    relations = [Relation(0, pks[one], type, pks[other]) for one, type, other in links if one in pks and other in pks]
    store = _WithRows(copy.store, {Resource: resources, Relation: relations})
    return impact_of(store, copy.model, bitmap(row.pk for row in resources), marked=bitmap([]))


def _links(plan: PushPlan, types: LineageTypes, entries: dict[str, int]) -> Iterator[tuple[str, int, str]]:
    """(source's id, type, target's id) of the relations that go, and for the field mappings that change."""
    for item in plan.removals(RELATION):
        source, type, target = (items.scalar(item.base, key) for key in (items.SOURCE, items.TYPE, items.TARGET))
        yield source, entries.get(type, 0), target
    from_source = next(type for type, is_from_source in types.flows.items() if is_from_source)
    for step in plan.steps[COMPLEX_RELATION]:
        legs = {entries.get(key[1:], 0): ids for key, ids in step.item.base.items() if key[0] == items.LEG}
        yield from ((source, from_source, target) for source, target in product(*types.mapped(legs)))


class _WithRows(Store):
    """Look-ups by one column also find some rows that are not stored."""

    def __init__(self, store: Store, rows: dict[type, list[Any]]) -> None:
        super().__init__(store.connection, store.dialect)
        self._rows = defaultdict[tuple[type, str, int], list[Any]](list)
        for row, by in ((Resource, "pk"), (Relation, "source"), (Relation, "target")):
            for one in rows[row]:
                self._rows[row, by, getattr(one, by)].append(one)

    def find(self, row: type[Row], by: str, keys: Collection[Any]) -> list[Row]:
        return super().find(row, by, keys) + self._unstored(row, by, keys)

    def pluck(self, row: type[Any], by: str, keys: Collection[Any], columns: str) -> list[tuple[Any, ...]]:
        unstored = [tuple(getattr(one, name) for name in columns.split()) for one in self._unstored(row, by, keys)]
        return super().pluck(row, by, keys, columns) + unstored

    def _unstored(self, row: type[Row], by: str, keys: Collection[Any]) -> list[Row]:
        return [one for key in keys for one in self._rows.get((row, by, key), ())]
