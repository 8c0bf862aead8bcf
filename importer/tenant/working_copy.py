"""The catalog's side: its rows as items, and the base that they are compared with."""

from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from pyroaring import BitMap64

from importer.kinds import MAPPING, RELATION
from importer.model import facts
from importer.model.model import Model
from importer.model.outlines import find_outlines
from importer.spool import chunked_by_size
from importer.store import tracking
from importer.store.rows import Base, Mapping, Relation, Resource
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.items import Item, TrackedItem

TrackedRow = Resource | Relation | Mapping


class _Seen(NamedTuple):
    """The bases and the sent items that one pass has met, so that it yields no item twice."""

    bases: BitMap64
    sent: set[str]


class WorkingCopy:
    def __init__(self, store: Store, model: Model) -> None:
        self.store, self.model = store, model
        self.ids: dict[str, str] = {}
        """The tenant's id of each resource that has another here. Items are given in the tenant's."""
        self.default_status = model[model.default_status]

    def changed(self) -> Iterator[list[TrackedItem]]:
        """By the chunk, each item that may differ from its base, or that an unfinished push has sent."""
        seen = _Seen(BitMap64(), set())
        for chunk in self._rows_ahead():
            yield from self.store.fitting(chunk, lambda part: self._with_base_and_sent(part, seen))
        for bases in self.store.each(Base, tracking.bases_behind(self.store) - seen.bases):  # their rows are deleted
            yield self._with_base_and_sent([TrackedItem(base.id, base.kind, {}, {}) for base in bases], seen)
        only_sent = (one for one in tracking.all_sent(self.store) if one[0] not in seen.sent)
        for sent in chunked_by_size(only_sent, itemgetter(2)):
            pairs = self.beside([Item(id, kind, {}) for id, kind, _ in sent])
            yield self._with_base_and_sent(
                [found or TrackedItem(id, kind, {}, {}) for (id, kind, _), found in pairs], seen
            )

    def _rows_ahead(self) -> Iterator[list[TrackedItem]]:
        """The rows that have been written since they last equalled their base."""
        row_class: type[Any]
        for row_class in (Resource, Mapping, Relation):
            for rows in self.store.each(row_class, tracking.rows_ahead(self.store, row_class)):
                yield [
                    TrackedItem(id, kind, {}, fields, row=row.pk, version=row.job, is_built_in=_is_built_in(row))
                    for row, (id, kind, fields) in zip(rows, self._items(rows), strict=True)
                ]

    def _with_base_and_sent(self, chunk: list[TrackedItem], seen: _Seen) -> list[TrackedItem]:
        """The items come under our ids, and leave under the tenant's."""
        translated = [items.translated(Item(item.id, item.kind, item.ours), self.ids) for item in chunk]
        bases = {base.id: base for base in self.store.find(Base, "id", [one.id for one in translated])}
        sent = tracking.sent(self.store, {item.id for item in chunk} | {one.id for one in translated})
        seen.bases.update([base.pk for base in bases.values()])
        seen.sent.update(sent)
        for item, (id, kind, fields) in zip(chunk, translated, strict=True):
            if text := sent.get(item.id) or sent.get(id):
                item.sent = items.translated(Item(item.id, kind, items.decode(text)), self.ids).fields
            item.id, item.ours = id, fields
            item.base = items.decode(bases[id].fields) if id in bases else {}
        return chunk

    def unchanged(self, ids: Collection[str]) -> dict[str, TrackedItem]:
        """These items, read from their bases alone. That is right for those that are not among the `changed`."""
        found = {}
        for base in self.store.find(Base, "id", ids):
            fields = items.decode(base.fields)
            found[base.id] = TrackedItem(base.id, base.kind, fields, fields, row=base.row, version=base.version)
        return found

    def beside(self, chunk: list[Item]) -> Iterator[tuple[Item, TrackedItem | None]]:
        """Each with what `unchanged` gives for it."""
        for part, found in self.store.fitting(chunk, lambda part: (part, self.unchanged([one.id for one in part]))):
            yield from ((one, found.get(one.id)) for one in part)

    def bases(self) -> Iterator[list[Item]]:
        for chunk in chunked_by_size(self.store.scan(Base), lambda base: len(base.fields)):
            yield [Item(base.id, base.kind, fields) for base in chunk if (fields := items.decode(base.fields))]

    def resources(self, ids: Collection[str]) -> dict[str, Item]:
        """As they are here or, if they are not, as they were on the tenant. They may lack their values."""
        rows = find_outlines(self.store, "uuid", ids)
        gone = set(ids).difference(row.uuid for row in rows)
        found = {
            id: Item(id, one.kind, {key: values for key, values in one.base.items() if key[0] not in items.ASPECTS})
            for part in self.store.fitting(gone, self.unchanged)
            for id, one in part.items()
            if one.base
        }
        return found | {item.id: items.translated(item, self.ids) for item in self._items(rows)}

    def holds(self, ids: Collection[str]) -> set[str]:
        """Those of these ids that a resource has here."""
        return {id for (id,) in self.store.pluck(Resource, "uuid", ids, "uuid")}

    def _items(self, rows: Collection[TrackedRow]) -> list[Item]:
        uuids = dict(
            self.store.pluck(Resource, "pk", {pk for row in rows for pk in _referenced_pks(row) if pk}, "pk uuid")
        )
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


def save_bases(store: Store, tracked: Iterable[TrackedItem]) -> None:
    """Store each item's `base`. Where ours equals it, the row's version is noted, and it is not compared again."""

    def with_stored(chunk: list[TrackedItem]) -> tuple[list[TrackedItem], dict[str, Base]]:
        return chunk, {base.id: base for base in store.find(Base, "id", [item.id for item in chunk])}

    for chunk, stored in (part for some in items.chunks(tracked) for part in store.fitting(some, with_stored)):
        written, dropped = [], []
        for item in chunk:
            old = stored.get(item.id)
            # A built-in container that the tenant has lost stays here. An empty base says that it is not new.
            is_left_over = item.is_built_in and not item.base and not item.theirs
            is_settled = bool(item.row) and (is_left_over or not items.changed(item.base, item.ours))
            if item.base or (is_settled and item.is_built_in):
                pk = old.pk if old else next(store.pks)
                version = item.version if is_settled else None
                base = Base(pk, item.id, item.kind, items.encode(item.base), item.row, version, old.job if old else 0)
                if base != old:
                    written.append(base)
            elif old:
                dropped.append(old.pk)
        store.delete(Base, dropped)
        store.replace(written)


def row_type(kind: int) -> type[TrackedRow]:
    return Relation if kind == RELATION else Mapping if kind == MAPPING else Resource


def _is_built_in(row: TrackedRow) -> bool:
    return isinstance(row, Resource) and not row.created_in


def _referenced_pks(row: TrackedRow) -> Iterable[int | None]:
    if isinstance(row, Relation):
        return row.source, row.target
    if isinstance(row, Mapping):
        return [row.resource]
    return [row.parent] if row.name else facts.assets_in(row.facts)
