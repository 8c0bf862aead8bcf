"""The end of a pull: writing what the merge has decided."""

from collections.abc import Iterable, Iterator
from itertools import chain

from pyroaring import BitMap64

from importer.applier.operations import mirroring
from importer.kinds import ASSET, COMMUNITY, COMPLEX_RELATION, DOMAIN, MAPPING, RELATION
from importer.model import entry as sections
from importer.model import facts
from importer.model.builtin import builtins
from importer.model.model import Model
from importer.spool import Spool
from importer.store.rows import Mapping, Relation, Resource, name_key, same
from importer.store.store import Store
from importer.tenant import items
from importer.tenant.items import Fields, TrackedItem, scalar
from importer.tenant.pulling.merge import Merged
from importer.tenant.working_copy import TrackedRow, row_type, save_bases

_TYPE_SECTIONS = {
    DOMAIN: sections.DOMAIN_TYPES,
    ASSET: sections.ASSET_TYPES,
    COMPLEX_RELATION: sections.COMPLEX_RELATION_TYPES,
}


class MergeWriter:
    """Turns merged items into rows, the reverse of `WorkingCopy`, and makes what the tenant holds their new base."""

    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self._entries = {(entry.section, entry.id): entry.pk for entry in model.entries.values()}
        self._built_in = {seed.pk for seed in builtins().resources}
        self._communities: dict[str, int] = {}
        """Their keys by id, chosen beforehand since a community may come before its parent."""

    def write(self, results: list[Spool[Merged]]) -> list[TrackedRow]:
        """Returns the rows whose name or pair another has. If there are any, the job must be rolled back."""
        store = self._store
        self._remove(item for item, fields in chain(*results) if not fields)
        self._communities = {item.id: item.row or next(store.pks) for item, fields in results[COMMUNITY] if fields}
        for kind in items.KINDS:
            rows: Spool[TrackedRow] = Spool(row_type(kind))
            settled: Spool[TrackedItem] = items.spool(TrackedItem)
            for chunk in results[kind].chunks():
                for item, changed_row in self._settle(kind, chunk):
                    settled.append(item)
                    if changed_row:
                        rows.append(changed_row)
            if clashes := mirroring.overwrite(store, row_type(kind), rows):
                return clashes
            save_bases(store, settled)
        return []

    def _remove(self, gone: Iterable[TrackedItem]) -> None:
        pks = {row: BitMap64() for row in (Resource, Mapping, Relation)}
        for item in gone:
            if item.row and item.row not in self._built_in:
                pks[row_type(item.kind)].add(item.row)
        mirroring.remove(self._store, self._model, pks[Resource], pks[Mapping], pks[Relation])

    def _settle(self, kind: int, chunk: list[Merged]) -> Iterator[tuple[TrackedItem, TrackedRow | None]]:
        """Each item as it is after the pull, with its row if that has to be written."""
        store = self._store
        store.on_chunk()
        stored = store.get(row_type(kind), [item.row for item, _ in chunk if item.row])
        needed = {id for _, fields in chunk for id in items.references(fields)}
        pks = dict(store.pluck(Resource, "uuid", needed, "uuid pk"))
        pks |= {id: self._communities[id] for id in needed if id in self._communities}
        for item, fields in chunk:
            old, new = stored.get(item.row), None
            item.base, item.ours, item.is_built_in = item.theirs, fields, item.row in self._built_in
            if fields:
                new = self._row(item, old, pks)
            elif item.is_built_in and isinstance(old, Resource):
                new = mirroring.detached_if_parent_is_gone(store, old)
            if new is None:
                item.row, item.version = 0, None
                yield item, None
            elif old and same(new, old):
                item.version = old.job
                yield item, None
            else:
                item.row, item.version = new.pk, store.job
                yield item, new

    def _row(self, item: TrackedItem, old: TrackedRow | None, pks: dict[str, int]) -> TrackedRow:
        """`pks` has the keys of the resources that it refers to."""
        fields, pk = item.ours, item.row or self._communities.get(item.id) or next(self._store.pks)
        if item.kind == RELATION:
            type = self._entries[sections.RELATION_TYPES, scalar(fields, items.TYPE)]
            return Relation(pk, pks[scalar(fields, items.SOURCE)], type, pks[scalar(fields, items.TARGET)])
        created_in = old.created_in if isinstance(old, Resource | Mapping) else self._store.job
        if item.kind == MAPPING:
            return Mapping(
                pk=pk,
                uuid=scalar(fields, items.MAPPING_ID),
                system=scalar(fields, items.SYSTEM),
                entity=scalar(fields, items.ENTITY),
                resource=pks.get(scalar(fields, items.TARGET)),
                url=scalar(fields, items.URL),
                description=scalar(fields, items.DESCRIPTION),
                last_sync_date=int(scalar(fields, items.SYNC_DATE)),
                sync_action=scalar(fields, items.SYNC_ACTION),
                created_in=created_in,
            )
        name, parent = scalar(fields, items.NAME), pks.get(scalar(fields, items.CONTAINER), 0)
        types, status = _TYPE_SECTIONS.get(item.kind), scalar(fields, items.STATUS)
        # Core REST does not show a community's language, so ours stays.
        language = facts.decode(old.facts).get(facts.LANGUAGE, ()) if isinstance(old, Resource) else ()
        return Resource(
            pk=pk,
            uuid=item.id,
            kind=item.kind,
            parent=parent,
            scope=mirroring.name_scope(item.kind, parent),
            name=name,
            name_key=name_key(name) or None,
            display_name=scalar(fields, items.DISPLAY_NAME),
            type=self._entries[types, scalar(fields, items.TYPE)] if types else 0,
            status=self._entries[sections.STATUSES, status] if status else 0,
            facts=facts.from_pairs([*self._facts(fields, pks), *((facts.LANGUAGE, value) for value in language)]),
            created_in=created_in,
        )

    def _facts(self, fields: Fields, pks: dict[str, int]) -> Iterable[tuple[str, str]]:
        entries = self._entries
        for key, value in facts.pairs(fields):
            if key == items.DESCRIPTION:
                yield facts.DESCRIPTION, value
            elif key[0] == items.TAG:
                yield facts.TAGS, value
            elif key[0] == items.ATTRIBUTE:
                yield f"{facts.ATTRIBUTE}{entries[sections.ATTRIBUTE_TYPES, key[1:]]}", value
            elif key[0] == items.LEG:
                yield f"{facts.LEG}{entries[sections.LEG_TYPES, key[1:]]}", str(pks[value])
            elif key[0] == items.OWNER:
                owner = entries.get((sections.USERS, value)) or entries[sections.USER_GROUPS, value]
                yield f"{facts.OWNERS}{entries[sections.ROLES, key[1:].partition(' ')[0]]}", str(owner)
