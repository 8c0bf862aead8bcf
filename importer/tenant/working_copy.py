"""The catalog's side: its rows as items, and the base that they are compared with."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from pyroaring import BitMap64

from importer.kinds import MAPPING, RELATION
from importer.model import facts
from importer.model.model import Model
from importer.spool import chunked
from importer.store import tracking
from importer.store.rows import Base, Mapping, Relation, Resource
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.items import Item, TrackedItem

TrackedRow = Resource | Relation | Mapping


class WorkingCopy:
    def __init__(self, store: Store, model: Model) -> None:
        self.store, self.model = store, model
        self.ids: dict[str, str] = {}
        """The tenant's id of each resource that has another here. Items are given in the tenant's."""
        self.default_status = model[model.default_status]

    def changed(self) -> Iterator[list[TrackedItem]]:
        """By the chunk, each item that may differ from its base, or that an unfinished push has sent."""
        store, seen_bases, seen_sent = self.store, BitMap64(), set[str]()

        def with_stored(found: list[TrackedItem]) -> list[TrackedItem]:
            """The sides come under our ids, and leave under the tenant's."""
            theirs = [items.translated(Item(side.id, side.kind, side.ours), self.ids) for side in found]
            bases = {base.id: base for base in store.find(Base, "id", [item.id for item in theirs])}
            sent = tracking.sent(store, {side.id for side in found} | {item.id for item in theirs})
            seen_bases.update([base.pk for base in bases.values()])
            seen_sent.update(sent)
            for side, item in zip(found, theirs, strict=True):
                if text := sent.get(side.id) or sent.get(item.id):
                    side.sent = items.translated(Item(side.id, side.kind, items.decode(text)), self.ids).fields
                side.id, side.ours = item.id, item.fields
                side.base = items.decode(bases[item.id].fields) if item.id in bases else {}
            return found

        row: type[Any]
        for row in (Resource, Mapping, Relation):
            for rows in store.each(row, tracking.rows_ahead(store, row)):
                yield with_stored(
                    [
                        TrackedItem(id, kind, {}, fields, row=one.pk, version=one.job, is_built_in=_is_built_in(one))
                        for one, (id, kind, fields) in zip(rows, self._items(rows), strict=True)
                    ]
                )
        for bases in store.each(Base, tracking.bases_behind(store) - seen_bases):
            yield with_stored([TrackedItem(base.id, base.kind, {}, {}) for base in bases])
        for chunk in chunked(one for one in tracking.all_sent(store) if one[0] not in seen_sent):
            unchanged = self.unchanged([id for id, _ in chunk])
            yield with_stored([unchanged.get(id) or TrackedItem(id, kind, {}, {}) for id, kind in chunk])

    def unchanged(self, ids: Collection[str]) -> dict[str, TrackedItem]:
        """Of items that are not among the `changed`, and so equal their base."""
        found = {}
        for base in self.store.find(Base, "id", ids):
            fields = items.decode(base.fields)
            found[base.id] = TrackedItem(base.id, base.kind, fields, fields, row=base.row, version=base.version)
        return found

    def bases(self) -> Iterator[list[Item]]:
        for chunk in chunked(self.store.scan(Base)):
            yield [Item(base.id, base.kind, fields) for base in chunk if (fields := items.decode(base.fields))]

    def resources(self, ids: Collection[str]) -> dict[str, Item]:
        """As they are here or, if they are not, as they were on the tenant."""
        found = {one.id: Item(one.id, one.kind, one.base) for one in self.unchanged(ids).values() if one.base}
        rows = self.store.find(Resource, "uuid", ids)
        return found | {item.id: items.translated(item, self.ids) for item in self._items(rows)}

    def holds(self, ids: Collection[str]) -> set[str]:
        return {id for (id,) in self.store.pluck(Resource, "uuid", ids, "uuid")}

    def _items(self, rows: Collection[TrackedRow]) -> list[Item]:
        uuids = dict(self.store.pluck(Resource, "pk", {pk for row in rows for pk in _needs(row) if pk}, "pk uuid"))
        return [self._item(row, uuids) for row in rows]

    def _item(self, row: TrackedRow, uuids: dict[int, str]) -> Item:
        model = self.model
        if isinstance(row, Relation):
            return items.relation(uuids[row.source], model[row.type].id, uuids[row.target])
        if isinstance(row, Mapping):
            scalars = {
                items.SYSTEM: row.system,
                items.ENTITY: row.entity,
                items.TARGET: uuids.get(row.resource or 0),
                items.URL: row.url,
                items.DESCRIPTION: row.description,
                items.MAPPING_ID: row.uuid,
                items.SYNC_DATE: row.last_sync_date,
                items.SYNC_ACTION: row.sync_action,
            }
            return items.mapping(items.of_scalars(scalars))
        scalars = {
            items.NAME: row.name,
            items.DISPLAY_NAME: row.display_name,
            items.CONTAINER: uuids.get(row.parent),
            items.TYPE: model[row.type].id if row.type else None,
            items.STATUS: model[row.status].id if row.status else None,
        }
        fields = items.of_scalars(scalars)
        for key, values in facts.decode(row.facts).items():
            if key == facts.TAGS:
                fields |= {items.TAG + tag: [tag] for tag in values}
            elif key == facts.DESCRIPTION:
                fields[items.DESCRIPTION] = values
            elif key[0] == facts.ATTRIBUTE:
                fields[items.ATTRIBUTE + model[facts.entry_of(key)].id] = values
            elif key[0] == facts.LEG:
                fields[items.LEG + model[facts.entry_of(key)].id] = sorted(uuids[int(pk)] for pk in values)
            elif key[0] == facts.OWNERS:
                role, owners = model[facts.entry_of(key)].id, (model[int(pk)].id for pk in values)
                fields |= {f"{items.OWNER}{role} {owner}": [owner] for owner in owners}
        return Item(row.uuid, row.kind, fields)


def save_bases(store: Store, sides: Iterable[TrackedItem]) -> None:
    """Store each side's `base`. Where ours equals it, the row's version is noted, and it is not compared again."""
    for chunk in chunked(sides):
        stored = {base.id: base for base in store.find(Base, "id", [side.id for side in chunk])}
        new, dropped = [], []
        for side in chunk:
            old = stored.get(side.id)
            # A built-in container that the tenant has lost stays here. An empty base says that it is not new.
            is_settled = bool(side.row) and (not items.changed(side.base, side.ours) or _is_left_over(side))
            if side.base or (is_settled and side.is_built_in):
                pk = old.pk if old else next(store.pks)
                version = side.version if is_settled else None
                row = Base(pk, side.id, side.kind, items.encode(side.base), side.row, version, old.job if old else 0)
                new += [row] if row != old else []
            elif old:
                dropped.append(old.pk)
        store.delete(Base, dropped)
        store.replace(new)


def row_type(kind: int) -> type[TrackedRow]:
    return Relation if kind == RELATION else Mapping if kind == MAPPING else Resource


def _is_left_over(side: TrackedItem) -> bool:
    return side.is_built_in and not side.base and not side.theirs


def _is_built_in(row: TrackedRow) -> bool:
    return isinstance(row, Resource) and not row.created_in


def _needs(row: TrackedRow) -> Iterable[int | None]:
    if isinstance(row, Relation):
        return row.source, row.target
    if isinstance(row, Mapping):
        return [row.resource]
    return [row.parent] if row.name else facts.assets_in(row.facts)
