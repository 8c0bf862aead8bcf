"""A merge's results as rows."""

from collections.abc import Iterable, Iterator
from itertools import chain

from pyroaring import BitMap64

from importer.applier.operations import mirroring
from importer.kinds import COMMUNITY, COMPLEX_RELATION, MAPPING, RELATION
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

_TYPES = (None, sections.DOMAIN_TYPES, sections.ASSET_TYPES, sections.COMPLEX_RELATION_TYPES)


class MergeWriter:
    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model
        self._entries = {(entry.section, entry.id): entry.pk for entry in model.entries.values()}
        self._built_in = {seed.pk for seed in builtins().resources}
        self._communities: dict[str, int] = {}

    def write(self, results: list[Spool[Merged]]) -> list[TrackedRow]:
        """Write the rows and their bases. Returns the rows that another is in the way of; then the job must fail."""
        store, leaving = self._store, {row: BitMap64() for row in (Resource, Mapping, Relation)}
        for side, fields in chain(*results):
            if side.row and not fields and side.row not in self._built_in:
                leaving[row_type(side.kind)].add(side.row)
        mirroring.remove(store, self._model, leaving[Resource], leaving[Mapping], leaving[Relation])
        self._communities = {side.id: side.row or next(store.pks) for side, fields in results[COMMUNITY] if fields}
        for kind in items.KINDS:
            rows: Spool[TrackedRow] = Spool(row_type(kind))
            sides: Spool[TrackedItem] = items.spool(TrackedItem)
            for chunk in results[kind].chunks():
                for side, row in self._rows(kind, chunk):
                    sides.append(side)
                    if row:
                        rows.append(row)
            if clashes := mirroring.overwrite(store, row_type(kind), rows):
                return clashes
            save_bases(store, sides)
        return []

    def _rows(self, kind: int, chunk: list[Merged]) -> Iterator[tuple[TrackedItem, TrackedRow | None]]:
        """Each side as it will stand, with its row if that changes."""
        store = self._store
        store.on_chunk()
        stored = store.get(row_type(kind), [side.row for side, _ in chunk if side.row])
        needed = {id for _, fields in chunk for id in items.references(fields)}
        pks = dict(store.pluck(Resource, "uuid", needed, "uuid pk"))
        pks |= {id: self._communities[id] for id in needed if id in self._communities}
        for side, fields in chunk:
            old, row = stored.get(side.row), None
            side.is_built_in = side.row in self._built_in
            if fields:
                pk = side.row or self._communities.get(side.id) or next(store.pks)
                row = self._row(side, pk, fields, pks, old)
            elif side.is_built_in and isinstance(old, Resource):
                row = mirroring.with_home(store, old)
            is_changed = not same(row, old) and row is not None
            side.base, side.ours = side.theirs, fields
            side.row, side.version = (row.pk, old.job if old and not is_changed else store.job) if row else (0, None)
            yield side, row if is_changed else None

    def _row(
        self, side: TrackedItem, pk: int, fields: Fields, pks: dict[str, int], old: TrackedRow | None
    ) -> TrackedRow:
        if side.kind == RELATION:
            type = self._entries[sections.RELATION_TYPES, scalar(fields, items.TYPE)]
            return Relation(pk, pks[scalar(fields, items.SOURCE)], type, pks[scalar(fields, items.TARGET)])
        created_in = getattr(old, "created_in", self._store.job)
        if side.kind == MAPPING:
            return Mapping(
                pk,
                scalar(fields, items.MAPPING_ID),
                scalar(fields, items.SYSTEM),
                scalar(fields, items.ENTITY),
                pks.get(scalar(fields, items.TARGET)),
                scalar(fields, items.URL),
                scalar(fields, items.DESCRIPTION),
                int(scalar(fields, items.SYNC_DATE)),
                scalar(fields, items.SYNC_ACTION),
                created_in,
            )
        name, parent = scalar(fields, items.NAME), pks.get(scalar(fields, items.CONTAINER), 0)
        types, status = _TYPES[side.kind], scalar(fields, items.STATUS)
        # Core REST does not show a community's language.
        language = facts.decode(old.facts).get(facts.LANGUAGE, ()) if isinstance(old, Resource) else ()
        return Resource(
            pk,
            side.id,
            side.kind,
            parent,
            0 if side.kind in (COMMUNITY, COMPLEX_RELATION) else parent or -1,
            name,
            name_key(name) or None,
            scalar(fields, items.DISPLAY_NAME),
            self._entries[types, scalar(fields, items.TYPE)] if types else 0,
            self._entries[sections.STATUSES, status] if status else 0,
            facts.from_pairs([*self._facts(fields, pks), *((facts.LANGUAGE, value) for value in language)]),
            created_in,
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
