"""What a catalog remembers of its tenant: which rows differ from their base, and what a push has in flight."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import sqlalchemy as sa
from pyroaring import BitMap64

from importer.kinds import MAPPING, RELATION
from importer.spool import bitmap, chunked_by_size
from importer.store import tables
from importer.store.rows import Base, Mapping, Resource, Tenant
from importer.store.store import Store
from importer.store.tables import VERSIONS

_base = VERSIONS[Base].current


def tenant(store: Store) -> Tenant | None:
    return next(iter(list(store.scan(Tenant))), None)


def _is_in_step(table: sa.Table) -> sa.ColumnElement[bool]:
    return (_base.c.row == table.c.pk) & (_base.c.version == table.c.job)


def rows_ahead(store: Store, row: type[Any]) -> BitMap64:
    """The rows whose present version is not known to equal a base."""
    table = VERSIONS[row].current
    return _pks(store, sa.select(table.c.pk).where(~sa.exists().where(_is_in_step(table))))


def bases_behind(store: Store) -> BitMap64:
    """The bases that no row's present version is known to equal."""
    kinds = {
        tables.resource: _base.c.kind < MAPPING,
        tables.mapping: _base.c.kind == MAPPING,
        tables.relation: _base.c.kind == RELATION,
    }
    queries = (sa.select(_base.c.pk).where(kind, ~sa.exists().where(_is_in_step(t))) for t, kind in kinds.items())
    return BitMap64.union(*(_pks(store, query) for query in queries))


def _pks(store: Store, query: sa.Select[int]) -> BitMap64:
    return bitmap(pk for (pk,) in store.stream(query))


def is_in_a_base(store: Store, id: str) -> bool:
    """Whether a base has this UUID among its keys or values. It reads them all."""
    return store.connection.scalar(sa.select(_base.c.pk).where(_base.c.fields.contains(id)).limit(1)) is not None


def rewrite_ids(store: Store, row: type[Resource] | type[Mapping], ids: dict[int, str]) -> None:
    """In every version of the rows with these keys."""
    values = [{"key": pk, "id": id} for pk, id in ids.items()]
    for table in VERSIONS[row] if ids else ():
        update = table.update().where(table.c.pk == sa.bindparam("key")).values(uuid=sa.bindparam("id"))
        store.connection.execute(update, values)


def has_sent(store: Store) -> bool:
    return store.connection.scalar(sa.select(tables.sent.c.id).limit(1)) is not None


def sent(store: Store, ids: Collection[str]) -> dict[str, str]:
    """The fields that were sent, by id."""
    return dict(store.dialect.lookup(store.connection, tables.sent, "t.id, t.fields", ["id"], ids))


def all_sent(store: Store) -> Iterator[tuple[str, int, int]]:
    """Each item's id, its kind, and the size of its fields."""
    columns = tables.sent.c
    rows = store.stream(sa.select(columns.id, columns.kind, sa.func.length(columns.fields)))
    return ((id, kind, size) for id, kind, size in rows)


def add_sent(store: Store, items: Iterable[tuple[str, int, str]]) -> None:
    for chunk in chunked_by_size(items, lambda item: len(item[2])):
        store.dialect.insert(store.connection, tables.sent, chunk)


def clear_sent(store: Store, ids: Collection[str] | None = None) -> None:
    store.connection.execute(tables.sent.delete().where(sa.true() if ids is None else tables.sent.c.id.in_(ids)))
